import { FileInput, TextInput } from '@mantine/core';
import { type ReactNode, useState } from 'react';
import type { Applied } from '../../../schema/operations/configuration.ts';
import { api } from '../../api.ts';
import { Dialog } from '../../components/action.tsx';
import { DeleteEntry, EntryList, putEntry, SaveForm } from '../../components/entries.tsx';
import { Page } from '../../components/page.tsx';

export function Images(): ReactNode {
  return (
    <Page
      title="Images"
      about="Pictures that Fanfare hosts for your email."
      actions={
        <Dialog needs="images.put" text="New image" variant="filled">
          {(close) => <ImageForm close={close} />}
        </Dialog>
      }
    >
      <EntryList
        kind="images"
        columns={{ 'In a template': ({ name }) => <code>{`<img src="{% image "${name}" %}" alt="">`}</code> }}
        actions={({ name }) => <DeleteEntry kind="images" name={name} small />}
      />
    </Page>
  );
}

function ImageForm({ close }: { close(): void }): ReactNode {
  const [[name, setName], [file, setFile]] = [useState(''), useState<File | null>(null)];
  async function save(): Promise<Applied> {
    return putEntry('images', { name, file: (await api('images.upload', {}, file as File)).id }, 0);
  }
  return (
    <SaveForm save={save} close={close} disabled={!file}>
      <TextInput label="Name" required value={name} onChange={({ target }) => setName(target.value)} />
      <FileInput
        label="File"
        placeholder="Choose a file"
        description="PNG, JPEG, GIF or WebP, up to 5 MB"
        accept="image/png,image/jpeg,image/gif,image/webp"
        value={file}
        onChange={setFile}
      />
    </SaveForm>
  );
}
