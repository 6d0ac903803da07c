/** Whether a widget's kernel is still there. A heartbeat would not do: code that holds the GIL silences one too. */

import type { AnyModel } from "@anywidget/types";
import type { Kernel } from "@jupyterlab/services";

const ENDINGS = ["restarting", "autorestarting", "terminating", "dead"];

/** Calls `gone` once it is not. Returns what stops the watching. */
export function whenKernelGoes(model: AnyModel, gone: () => void): () => void {
  const { kernel } = model.widget_manager as { kernel?: Partial<Kernel.IKernelConnection> | null }; // JupyterLab's has one
  const onStatus = (_: unknown, status: string) => {
    if (ENDINGS.includes(status)) gone();
  };
  kernel?.statusChanged?.connect(onStatus);
  kernel?.disposed?.connect(gone);
  model.on("comm_live_update", gone);
  return () => {
    kernel?.statusChanged?.disconnect(onStatus);
    kernel?.disposed?.disconnect(gone);
    model.off("comm_live_update", gone);
  };
}
