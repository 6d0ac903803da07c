/** Browser notifications, for those who have asked for them. */

import type { PanelMessage } from "./protocol";

const KEY = "jazz-nb:notify";

export function canNotify(): boolean {
  try {
    return "Notification" in window && localStorage.length >= 0;
  } catch {
    return false; // a sandboxed frame has no storage
  }
}

export function wantsNotifying(): boolean {
  return canNotify() && localStorage.getItem(KEY) === "yes" && Notification.permission === "granted";
}

export async function setNotifying(wanted: boolean): Promise<boolean> {
  localStorage.setItem(KEY, wanted ? "yes" : "no");
  return wanted && (await Notification.requestPermission()) === "granted";
}

/** A listener for one run's messages, which tells of each question, and of the end, once. */
export function notifier(): (message: PanelMessage) => void {
  let last = "";
  const tell = (id: string, title: string, body: string) => {
    if (id !== last && wantsNotifying()) {
      new Notification(title, { body }).onclick = () => window.focus();
    }
    last = id;
  };
  return (message) => {
    if (message.type === "final") {
      tell("end", "The agent's run has ended", message.status);
    } else if (message.type === "update" && message.controls?.question) {
      const { step, reasons } = message.controls.question;
      tell(`step ${step}`, "The agent needs approval", `Step ${step} ${reasons.join("; ")}.`);
    } else if (message.type === "update" && message.controls?.inquiry) {
      const { step, text } = message.controls.inquiry;
      tell(`step ${step}`, "The agent asks", text);
    }
  };
}
