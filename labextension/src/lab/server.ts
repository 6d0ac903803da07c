/** The routes of `jazz_nb.server`. */

import { URLExt } from "@jupyterlab/coreutils";
import { ServerConnection } from "@jupyterlab/services";
import type { Ask } from "../inspector/asking";
import type { CellOutputs, ControlRequest, ExportedFile, MissedRuns, Obeyed, OpenNotebook, PageRequest, Question } from "../protocol";
import type { RouteFailure, RunCode, RunListing, RunOrigin, TextPage, Underway } from "../protocol";

const MISSING = "The server extension jazz_nb.server is not loaded. Restart Jupyter in the environment that has jazz-nb.";

export class Server {
  constructor(private readonly settings: ServerConnection.ISettings) {}

  /** `notebook` is the name of the one whose runs come first. */
  list(folder: string, limit: number, notebook = "", search = ""): Promise<RunListing> {
    return this.call("runs", { folder, limit, notebook, search });
  }

  control(folder: string, run: string, request: ControlRequest): Promise<Obeyed> {
    return this.call(`runs/${encodeURIComponent(run)}/control`, { folder }, request);
  }

  code(folder: string, run: string): Promise<RunCode> {
    return this.call(`runs/${encodeURIComponent(run)}/code`, { folder });
  }

  origin(folder: string, run: string): Promise<RunOrigin> {
    return this.call(`runs/${encodeURIComponent(run)}/origin`, { folder });
  }

  notebook(folder: string, run: string): Promise<ExportedFile> {
    return this.call(`runs/${encodeURIComponent(run)}/notebook`, { folder }, {});
  }

  result(folder: string, run: string, request: PageRequest): Promise<TextPage> {
    return this.call(`runs/${encodeURIComponent(run)}/result`, { folder }, request);
  }

  delete(folder: string, run: string): Promise<Obeyed> {
    return this.call(`runs/${encodeURIComponent(run)}/delete`, { folder }, {});
  }

  /** Returns what answers the inspector's questions about a run. */
  inspecting(folder: string, run: string): Ask {
    const path = `runs/${encodeURIComponent(run)}`;
    return (question: Question) =>
      question.type === "export"
        ? this.call<never>(`${path}/notebook`, { folder, suffix: question.suffix }, {})
        : this.call<never>(`${path}/inspect`, { folder }, question);
  }

  outputs(folder: string, underway: Underway): Promise<CellOutputs> {
    return this.call("outputs", { folder }, underway);
  }

  missed(folder: string, notebook: OpenNotebook): Promise<MissedRuns> {
    return this.call("missed", { folder }, notebook);
  }

  private async call<Answer>(path: string, query: Record<string, string | number>, body?: object): Promise<Answer> {
    const url = URLExt.join(this.settings.baseUrl, "jazz-nb/") + path + URLExt.objectToQueryString(query);
    const init = body ? { method: "POST", body: JSON.stringify(body) } : {};
    const response = await ServerConnection.makeRequest(url, init, this.settings).catch(() => {
      throw new Error("The Jupyter server does not answer. Check that it is running.");
    });
    const answer = (await response.json().catch(() => null)) as (Answer & Partial<RouteFailure>) | null;
    if (response.ok && answer) return answer;
    throw new Error(answer?.message ?? (response.status === 404 ? MISSING : `The server answered ${response.status}.`));
  }
}
