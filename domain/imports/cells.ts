// Spreadsheets write dates and numbers again in their own forms, which no segment can compare.
import { DateTime } from 'luxon';
import type { ImportOptions } from '../../schema/operations/imports.ts';
import { isDate } from '../contacts/values.ts';

const NUMERIC_DATE = /^(\d{1,4})([/.-])(\d{1,2})\2(\d{1,4})(?:[ T](\d{1,2}:\d\d.*))?$/;
const WORDED_DATE = /^(?:\d{1,2}[ -][a-z]{3,9}[ -]|[a-z]{3,9} \d{1,2},? )\d{4}$/i;
const WORDED_FORMS = ['d MMM yyyy', 'd MMMM yyyy', 'MMM d yyyy', 'MMMM d yyyy'];
const NUMBERS = {
  point: /^-?(?:[1-9]\d{0,2}(?:[,'\s]\d{3})+|\d+)(?:\.\d+)?$/,
  comma: /^-?(?:[1-9]\d{0,2}(?:[.'\s]\d{3})+|\d+)(?:,\d+)?$/,
};

/** Thrown for a row that can't be imported. Not an Error, since a file can have one on every row. */
export class Rejection {
  readonly cause: string;

  constructor(cause: string) {
    this.cause = cause;
  }
}

/** Returns a function that gives a cell its stored form. `warn` hears of what stays text for want of an option. */
export function cellReader(
  { dates, decimal }: ImportOptions,
  warn: (warning: string) => void,
): (name: string, cell: string) => string {
  function number(name: string, cell: string): string {
    if (decimal)
      return NUMBERS[decimal].test(cell)
        ? cell.replace(decimal === 'comma' ? /[.'\s]/g : /[,'\s]/g, '').replace(',', '.')
        : cell;
    if (cell.includes(',') || (NUMBERS.point.test(cell) && /\s/.test(cell))) {
      warn(
        `${name} has numbers with separators, which segments can't compare; --decimal point or --decimal comma converts them`,
      );
    }
    return cell;
  }

  function wordedDate(name: string, cell: string): string {
    const spaced = cell.replace(/[-,\s]+/g, ' ');
    const date = WORDED_FORMS.map((form) => DateTime.fromFormat(spaced, form, { locale: 'en-US' })).find(
      ({ isValid }) => isValid,
    );
    if (date && !dates) warn(`${name} has dates in words, which segments can't compare; --dates converts them`);
    return (dates && date?.toISODate()) || cell;
  }

  return (name, cell) => {
    if (!/\d[^\d]+\d/.test(cell) || isDate(cell)) return cell;
    if (NUMERIC_DATE.test(cell) && !NUMBERS.comma.test(cell)) return numericDate(name, cell, dates);
    if (NUMBERS.point.test(cell) || NUMBERS.comma.test(cell)) return number(name, cell);
    return WORDED_DATE.test(cell) ? wordedDate(name, cell) : cell;
  };
}

function numericDate(name: string, cell: string, order: ImportOptions['dates']): string {
  const [, first = '', separator, middle = '', last = '', time] = NUMERIC_DATE.exec(cell) ?? [];
  const yearFirst = first.length === 4;
  // With dots or dashes and no long year, it may well be a version or a code.
  if (yearFirst ? last.length > 2 : last.length !== 4 && (last.length !== 2 || separator !== '/')) return cell;
  const [year, month, day] = yearFirst
    ? [first, middle, last]
    : order === 'mdy'
      ? [last, first, middle]
      : [last, middle, first];
  const fits = (m: string, d: string): boolean => +m >= 1 && +m <= 12 && +d >= 1 && +d <= 31;
  if (!fits(month, day) && (yearFirst || !fits(day, month))) return cell;

  if (year.length === 2)
    throw new Rejection(`${name}: its year has two digits; save the file with dates such as 2027-07-05`);
  if (!yearFirst && !order)
    throw new Rejection(`${name}: say whether day or month comes first, with --dates dmy or --dates mdy`);
  if (!fits(month, day)) throw new Rejection(`${name}: it is no date in the order ${order}`);
  return `${year}-${month.padStart(2, '0')}-${day.padStart(2, '0')}${time ? ` ${time}` : ''}`;
}
