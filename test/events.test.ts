import './events/triggers.ts';
import './events/tags.ts';
import './events/promotions.ts';
import './events/coupons.ts';
import './events/faults.ts';
import './events/tables.ts';
