import { Dialog, showDialog } from "@jupyterlab/apputils";
import { Widget } from "@lumino/widgets";

export async function tell(title: string, text: string): Promise<void> {
  await showDialog({ title, body: paragraph(text), buttons: [Dialog.okButton()] });
}

export function agrees(title: string, text: string, label: string): Promise<boolean> {
  return accepts(title, text, Dialog.warnButton({ label }));
}

/** Like `agrees`, for something that does no harm. */
export function invites(title: string, text: string, label: string): Promise<boolean> {
  return accepts(title, text, Dialog.okButton({ label }));
}

async function accepts(title: string, text: string, yes: Dialog.IButton): Promise<boolean> {
  const buttons = [Dialog.cancelButton(), yes];
  const { button } = await showDialog({ title, body: paragraph(text), buttons, defaultButton: 0 });
  return button.accept;
}

function paragraph(text: string): Widget {
  const body = new Widget();
  body.addClass("jz-dialog-text");
  body.node.textContent = text.trim();
  return body;
}
