import { Dialog, showDialog } from "@jupyterlab/apputils";
import { Widget } from "@lumino/widgets";

export async function tell(title: string, text: string): Promise<void> {
  await showDialog({ title, body: paragraph(text), buttons: [Dialog.okButton()] });
}

export async function agrees(title: string, text: string, label: string): Promise<boolean> {
  const buttons = [Dialog.cancelButton(), Dialog.warnButton({ label })];
  const { button } = await showDialog({ title, body: paragraph(text), buttons, defaultButton: 0 });
  return button.accept;
}

function paragraph(text: string): Widget {
  const body = new Widget();
  body.addClass("jz-dialog-text");
  body.node.textContent = text.trim();
  return body;
}
