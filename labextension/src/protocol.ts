/* Generated from the models in jazz_nb/views/ and jazz_nb/server/ by `npm run build`. Do not edit. */

export type Wire =
  | Answers
  | ApprovalQuestion
  | ApproveRequest
  | Badge
  | BarGauge
  | CallPart
  | CallsTab
  | Card
  | CardWithControls
  | CellOutputs
  | CellText
  | ChangeLine
  | ChangeList
  | CodeCell
  | ControlRequest
  | Controls
  | DenyRequest
  | DraftRequest
  | EarlierStep
  | EditsMetadata
  | Excerpt
  | ExportQuestion
  | ExportedFile
  | FinalMessage
  | FindQuestion
  | FindRequest
  | FirstView
  | FrameDetail
  | FrameQuestion
  | Gauge
  | Gauges
  | InquiryOption
  | InspectorReply
  | Lane
  | ListedRun
  | LiveText
  | MarkedAnswer
  | MessageReference
  | MissedRuns
  | Notice
  | Obeyed
  | OffloadChip
  | OpenInquiry
  | OpenNotebook
  | OutputMetadata
  | Overview
  | OverviewQuestion
  | PageMessage
  | PageRequest
  | PanelMessage
  | PanelRequest
  | PlanGauge
  | PlanLine
  | PressureChart
  | Proposal
  | Question
  | ReadQuestion
  | ReadRequest
  | Reference
  | RefusedMessage
  | RemarkRow
  | RequestReference
  | ResultReference
  | ResumeOffer
  | RouteFailure
  | Row
  | RowQuestion
  | RowsMessage
  | RowsRequest
  | RunCode
  | RunEnding
  | RunListing
  | RunOrigin
  | RunReference
  | RunsPage
  | RunsQuestion
  | SearchMatch
  | SentMessage
  | SentTab
  | ShownSummary
  | Slot
  | StandInMetadata
  | StartQuestion
  | SteerRequest
  | StepArgument
  | StepOutput
  | StepPlace
  | StepRow
  | StopRequest
  | SummaryReference
  | SummaryTab
  | SyncRequest
  | Tab
  | TextPage
  | Ticket
  | Underway
  | UndoNews
  | UnreadAnswer
  | UnreadableRun
  | UpdateMessage
  | WholeRow
  | WindowGauge;
export type ControlRequest = StopRequest | SteerRequest | ApproveRequest | DenyRequest;
export type Gauge = BarGauge | WindowGauge | PlanGauge;
export type ListedRun = CardWithControls | UnreadableRun;
export type PageRequest = ReadRequest | FindRequest;
export type PanelMessage = UpdateMessage | RowsMessage | PageMessage | RefusedMessage | FinalMessage;
export type PanelRequest =
  | SyncRequest
  | DraftRequest
  | RowsRequest
  | ReadRequest
  | FindRequest
  | StopRequest
  | SteerRequest
  | ApproveRequest
  | DenyRequest;
export type Question =
  | StartQuestion
  | RunsQuestion
  | OverviewQuestion
  | FrameQuestion
  | RowQuestion
  | ExportQuestion
  | ReadQuestion
  | FindQuestion;
export type Reference = ResultReference | RunReference | RequestReference | MessageReference | SummaryReference;
export type Row = RemarkRow | StepRow | Notice;
export type Tab = "calls" | "sent" | "summary";

/**
 * The answer to each type of question.
 */
export interface Answers {
  start: FirstView;
  runs: RunsPage;
  overview: Overview;
  frame: FrameDetail;
  row: WholeRow;
  export: ExportedFile;
  read: TextPage;
  find: TextPage;
}
/**
 * The run that the inspector opens on. Without one it opens on the table of runs.
 */
export interface FirstView {
  run: string | null;
}
export interface RunsPage {
  entries: (CardWithControls | UnreadableRun)[];
  page: number;
  pages: number;
}
export interface CardWithControls {
  id: string;
  name: string;
  request: string;
  notebook: string;
  step: string;
  status: string;
  badge: Badge;
  live: boolean;
  is_own: boolean;
  started: number;
  iterations: number;
  cost: string;
  took: string;
  gauges: Gauges;
  changes: ChangeList;
  resume: ResumeOffer | null;
  controls: Controls;
  ending: RunEnding | null;
}
/**
 * A run's status as every view shows it.
 */
export interface Badge {
  mark: string;
  tone: "info" | "warning" | "error";
  text: string;
}
/**
 * What a run is doing and has spent, which guards have fired, and then a field for each gauge.
 */
export interface Gauges {
  activity: string;
  facts: string[];
  guards: string;
  budget: BarGauge;
  pressure: BarGauge;
  window: WindowGauge;
  plan: PlanGauge | null;
}
/**
 * A value out of a maximum. Each mark is a share of the maximum, and has its meaning at the same index.
 */
export interface BarGauge {
  shape: "bar";
  name: string;
  text: string;
  alert: boolean;
  value: number;
  max: number;
  marks: number[];
  meanings: string[];
}
/**
 * The latest calls, as the meltdown detector holds them.
 */
export interface WindowGauge {
  shape: "window";
  name: string;
  text: string;
  alert: boolean;
  slots: Slot[];
  size: number;
  distinct: number;
  threshold: number;
}
/**
 * A call in the meltdown window. Calls with one key share a letter, and a colour by that letter.
 */
export interface Slot {
  letter: string;
  title: string;
  repeated: boolean;
}
/**
 * The agent's to-do list, as it last set it.
 */
export interface PlanGauge {
  shape: "plan";
  name: string;
  text: string;
  alert: boolean;
  lines: PlanLine[];
}
export interface PlanLine {
  text: string;
  status: "todo" | "doing" | "done";
}
/**
 * What a run changed. `undo` and `keep` are commands, each empty where there is nothing to offer.
 */
export interface ChangeList {
  run: string;
  title: string;
  lines: ChangeLine[];
  left_out: string;
  undone: Notice | null;
  undo: string;
  keep: string;
}
/**
 * A variable or a file. The parts of `summary` alternate between prose and the name of a column or key.
 */
export interface ChangeLine {
  name: string;
  summary: string[];
}
/**
 * A few words to the user. Code tells notices apart by `kind`, and `title` is only for reading.
 *
 * A text that starts with a line break is a list, with a point on each line. `diff` is a unified diff, drawn under it.
 */
export interface Notice {
  index: number;
  depth: number;
  is_cut: boolean;
  shape: "notice";
  kind:
    | "answer"
    | "approved"
    | "call_extracted"
    | "compaction"
    | "context_warning"
    | "no_code"
    | "recorded_answer"
    | "recorded_report"
    | "reproduced"
    | "resumed"
    | "same_code"
    | "sources"
    | "steering"
    | "undone"
    | "unfinished_reply"
    | "anothers"
    | "approval_lapsed"
    | "asked_to_compute"
    | "budget_pressure"
    | "call_as_prose"
    | "closing_turn"
    | "code_changed"
    | "data_notes"
    | "denied"
    | "empty_reply"
    | "halted"
    | "last_step_failed"
    | "meltdown"
    | "no_compression"
    | "no_result"
    | "not_computed"
    | "not_sent"
    | "not_shown"
    | "outage"
    | "outcome_unknown"
    | "outside_effects"
    | "reason"
    | "proposed_edit"
    | "retry"
    | "smaller_window"
    | "taken_back"
    | "trim"
    | "undo_unfinished"
    | "warning";
  tone: "info" | "warning";
  title: string;
  text: string;
  diff: string;
}
/**
 * The command that goes on with a run. `label` is its button's, and is empty for a run that may be another's.
 */
export interface ResumeOffer {
  command: string;
  label: string;
}
/**
 * What a run asks, and what waits in its inbox.
 */
export interface Controls {
  question: ApprovalQuestion | null;
  call: CallPart[];
  inquiry: OpenInquiry | null;
  asked: number;
  interactive: boolean;
  queued: string[];
  answer: UnreadAnswer | null;
  stopping: boolean;
}
/**
 * A step that needs approval. `rules` are what "always allow" would allow.
 *
 * Changes to its `variables` can be approved for the run. Then "always allow" is offered only if it covers more.
 */
export interface ApprovalQuestion {
  step: number;
  code: string;
  reasons: string[];
  rules: string[];
  variables: string[];
  offers_rules: boolean;
}
/**
 * A step's code or a tool's name, which has no heading, or one of that tool's arguments.
 */
export interface CallPart {
  heading: string;
  /**
   * Sanitized markup. A string without this note is text.
   */
  html: string;
}
/**
 * What the agent asks with `ask_user`. Any steering answers it.
 */
export interface OpenInquiry {
  step: number;
  text: string;
  /**
   * Sanitized markup. A string without this note is text.
   */
  html: string;
  options: InquiryOption[];
}
export interface InquiryOption {
  text: string;
  /**
   * Sanitized markup. A string without this note is text.
   */
  html: string;
}
/**
 * An approval or a denial that the run has yet to read.
 */
export interface UnreadAnswer {
  step: number;
  kind: "approve" | "deny";
}
/**
 * A run's answer or, if it is not done, the reason. One of the two is empty.
 */
export interface RunEnding {
  /**
   * Sanitized markup. A string without this note is text.
   */
  answer: string;
  reason: string;
}
/**
 * What stands in a list for a run that has no card, and why it has none.
 */
export interface UnreadableRun {
  id: string;
  error: string;
}
/**
 * A whole run, over `count` frames. `version` changes when the run does.
 */
export interface Overview {
  card: Card;
  version: number;
  count: number;
  unit: "iteration" | "request";
  pressure: number[];
  threshold: number;
  spent: number[];
  priced: boolean;
  lanes: Lane[];
}
/**
 * A run at a glance.
 */
export interface Card {
  id: string;
  name: string;
  request: string;
  notebook: string;
  step: string;
  status: string;
  badge: Badge;
  live: boolean;
  is_own: boolean;
  started: number;
  iterations: number;
  cost: string;
  took: string;
  gauges: Gauges;
  changes: ChangeList;
  resume: ResumeOffer | null;
}
/**
 * The frames in which one kind of thing happened, thinned to what can be drawn.
 */
export interface Lane {
  kind:
    | (
        | "answer"
        | "approved"
        | "call_extracted"
        | "compaction"
        | "context_warning"
        | "no_code"
        | "recorded_answer"
        | "recorded_report"
        | "reproduced"
        | "resumed"
        | "same_code"
        | "sources"
        | "steering"
        | "undone"
        | "unfinished_reply"
        | "anothers"
        | "approval_lapsed"
        | "asked_to_compute"
        | "budget_pressure"
        | "call_as_prose"
        | "closing_turn"
        | "code_changed"
        | "data_notes"
        | "denied"
        | "empty_reply"
        | "halted"
        | "last_step_failed"
        | "meltdown"
        | "no_compression"
        | "no_result"
        | "not_computed"
        | "not_sent"
        | "not_shown"
        | "outage"
        | "outcome_unknown"
        | "outside_effects"
        | "reason"
        | "proposed_edit"
        | "retry"
        | "smaller_window"
        | "taken_back"
        | "trim"
        | "undo_unfinished"
        | "warning"
      )
    | ("offload" | "sub_agent");
  title: string;
  count: number;
  marks: number[];
}
/**
 * One frame, with a page of one tab. `previous` and `next` are the nearest frames that have a mark in a lane.
 */
export interface FrameDetail {
  number: number;
  iterations: number[];
  gauges: Gauges | null;
  spent: string;
  elapsed: string;
  previous: number | null;
  next: number | null;
  page: number;
  content: CallsTab | SentTab | SummaryTab;
}
/**
 * What followed from a request. The last page of the last frame has the answer.
 *
 * Until a step of a live run's newest frame has finished, `last_finished` is the one that did before.
 */
export interface CallsTab {
  tab: "calls";
  pages: number;
  rows: (RemarkRow | StepRow | Notice)[];
  answer: MarkedAnswer | null;
  last_finished: EarlierStep | null;
}
/**
 * What the model said beside its calls.
 */
export interface RemarkRow {
  index: number;
  depth: number;
  is_cut: boolean;
  shape: "remark";
  /**
   * Sanitized markup. A string without this note is text.
   */
  html: string;
  reasoning: string;
}
/**
 * A call, with its outputs so far.
 */
export interface StepRow {
  index: number;
  depth: number;
  is_cut: boolean;
  shape: "step";
  step: number;
  title: string;
  code: string | null;
  arguments: StepArgument[];
  phase:
    | ("waiting" | "needs_approval" | "running")
    | (
        | "ok"
        | "error"
        | "interactive"
        | "invalid"
        | "rejected"
        | "denied"
        | "blocked"
        | "skipped"
        | "stopped"
        | "timed_out"
        | "flooded"
        | "unknown"
      );
  verdict: string;
  took: string;
  outputs: StepOutput[];
  offload: OffloadChip | null;
}
export interface StepArgument {
  name: string;
  text: string;
}
/**
 * One output of a step. `content` is text, sanitized markup or a data URL, as `kind` says.
 */
export interface StepOutput {
  kind: "text" | "error" | "html" | "image";
  content: string;
}
/**
 * What leads to the whole of an offloaded result.
 */
export interface OffloadChip {
  reference: ResultReference;
  label: string;
}
/**
 * An offloaded result, by the name that the model knows it by.
 */
export interface ResultReference {
  kind: "result";
  name: string;
}
/**
 * A run's answer. `places` has each step that a figure leads to.
 */
export interface MarkedAnswer {
  /**
   * Sanitized markup. A string without this note is text.
   */
  html: string;
  whole: boolean;
  notices: Notice[];
  places: {
    [k: string]: StepPlace;
  };
}
/**
 * The frame that shows a step, and the page in it.
 */
export interface StepPlace {
  number: number;
  page: number;
}
/**
 * A step of the frame `number`.
 */
export interface EarlierStep {
  number: number;
  row: RemarkRow | StepRow | Notice;
}
/**
 * What a request held. Its pages count from the end, where a request differs from the one before.
 */
export interface SentTab {
  tab: "sent";
  pages: number;
  messages: SentMessage[];
  count: number;
  tools: number;
  may_call_tools: boolean;
}
/**
 * A message to the model. `pressure` says that it is the budget pressure, which only this request had.
 */
export interface SentMessage {
  number: number;
  role: string;
  line: string;
  pressure: boolean;
  excerpt: Excerpt;
}
/**
 * The start of a text that has this many characters.
 */
export interface Excerpt {
  text: string;
  characters: number;
  whole: boolean;
}
/**
 * The newest summary by the end of a frame. `earlier` and `later` are the frames that its neighbours follow.
 */
export interface SummaryTab {
  tab: "summary";
  pages: number;
  count: number;
  earlier: number | null;
  later: number | null;
  summary: ShownSummary | null;
}
/**
 * A summary beside what it replaced. `after` is the frame that it follows.
 */
export interface ShownSummary {
  number: number;
  after: number;
  delegated_by: number | null;
  turns: number;
  trimmed: boolean;
  restored: number;
  lost: number;
  replaced: Excerpt;
  written: Excerpt;
  identifiers: Excerpt;
}
export interface WholeRow {
  row: RemarkRow | StepRow | Notice;
}
export interface ExportedFile {
  name: string;
}
/**
 * A page of a text. Offsets count code points, as Python does.
 */
export interface TextPage {
  reference: ResultReference | RunReference | RequestReference | MessageReference | SummaryReference;
  title: string;
  text: string;
  start: number;
  size: number;
  total: number;
  search: SearchMatch | null;
}
/**
 * What the user asked for, or the run's answer.
 */
export interface RunReference {
  kind: "prompt" | "answer";
}
/**
 * A request to the model, whole or only its tools.
 */
export interface RequestReference {
  kind: "request" | "tools";
  request: number;
}
/**
 * One message of a request to the model. Both count from 1.
 */
export interface MessageReference {
  kind: "message";
  request: number;
  message: number;
}
/**
 * A summary, or the history that it replaced.
 */
export interface SummaryReference {
  kind: "summary" | "replaced";
  summary: number;
}
/**
 * Match `number` of `count`, at an offset. `more` says that the counting stopped early.
 */
export interface SearchMatch {
  query: string;
  number: number;
  count: number;
  more: boolean;
  at: number;
}
export interface ApproveRequest {
  type: "approve";
  step: number;
  scope: "once" | "variables" | "like" | "rest";
}
/**
 * The nbformat outputs of a run, or null while it is under way.
 */
export interface CellOutputs {
  outputs:
    | {
        [k: string]: unknown;
      }[]
    | null;
}
export interface CellText {
  id: string;
  source: string;
}
export interface CodeCell {
  source: string;
  tags: string[];
}
export interface StopRequest {
  type: "stop";
}
export interface SteerRequest {
  type: "steer";
  text: string;
}
export interface DenyRequest {
  type: "deny";
  step: number;
  note: string;
}
/**
 * Says what is in the Steer box, so that the end of the run does not lose it.
 */
export interface DraftRequest {
  type: "draft";
  text: string;
}
/**
 * The metadata of an output that proposes edits.
 */
export interface EditsMetadata {
  jazz_nb_edits: Proposal[];
}
/**
 * New text for a cell that holds `was`. Secrets are masked in both. Saved notebooks hold it: rename no field.
 */
export interface Proposal {
  id: string;
  cell_id: string;
  was: string;
  source: string;
  note: string;
  undoes: string;
}
export interface ExportQuestion {
  run: string;
  type: "export";
  suffix: string;
}
/**
 * The run has ended. `html` is its saved output, for a page that was reloaded, and is otherwise empty.
 */
export interface FinalMessage {
  type: "final";
  status: string;
  /**
   * Sanitized markup. A string without this note is text.
   */
  html: string;
}
export interface FindQuestion {
  type: "find";
  reference: ResultReference | RunReference | RequestReference | MessageReference | SummaryReference;
  query: string;
  number: number;
  run: string;
}
/**
 * Asks for the page with a match. Numbers wrap around, in both directions.
 */
export interface FindRequest {
  type: "find";
  reference: ResultReference | RunReference | RequestReference | MessageReference | SummaryReference;
  query: string;
  number: number;
}
export interface FrameQuestion {
  run: string;
  type: "frame";
  number: number;
  tab: "calls" | "sent" | "summary";
  page: number;
}
/**
 * The answer to a question, or why there is none.
 */
export interface InspectorReply {
  ticket: string;
  answer: FirstView | RunsPage | Overview | FrameDetail | WholeRow | ExportedFile | TextPage | null;
  error: string | null;
}
/**
 * The ends of what is being written now.
 */
export interface LiveText {
  text: string;
  reasoning: string;
  output: string;
}
/**
 * The stand-ins that a notebook's file lacks, by the index of their cell.
 */
export interface MissedRuns {
  outputs: {
    [k: string]: {
      [k: string]: unknown;
    };
  };
}
/**
 * The reply to a control that was posted, or to a deletion.
 */
export interface Obeyed {}
/**
 * A notebook as a page has it, with its file's name.
 */
export interface OpenNotebook {
  name: string;
  cells: CellText[];
}
/**
 * The metadata of a cell's output that shows a run. Saved notebooks hold it, so its fields are never renamed.
 */
export interface OutputMetadata {
  jazz_nb_run: string;
}
export interface OverviewQuestion {
  run: string;
  type: "overview";
}
export interface PageMessage {
  type: "page";
  page: TextPage;
}
/**
 * Asks for the page at an offset. A negative one counts from the end.
 */
export interface ReadRequest {
  type: "read";
  reference: ResultReference | RunReference | RequestReference | MessageReference | SummaryReference;
  offset: number;
}
/**
 * What has changed. A part that is null has not.
 */
export interface UpdateMessage {
  type: "update";
  rows: (RemarkRow | StepRow | Notice)[];
  elapsed: number;
  gauges: Gauges | null;
  chart: PressureChart | null;
  live: LiveText | null;
  changes: ChangeList | null;
  controls: Controls | null;
}
/**
 * Token pressure over `count` requests, thinned to what can be drawn. `marks` are requests after a compaction.
 */
export interface PressureChart {
  count: number;
  pressure: number[];
  compactions: number;
  marks: number[];
}
export interface RowsMessage {
  type: "rows";
  rows: (RemarkRow | StepRow | Notice)[];
}
/**
 * Why a request was not obeyed. `request` is null if it was not understood.
 */
export interface RefusedMessage {
  type: "refused";
  text: string;
  request:
    | SyncRequest
    | DraftRequest
    | RowsRequest
    | ReadRequest
    | FindRequest
    | StopRequest
    | SteerRequest
    | ApproveRequest
    | DenyRequest
    | null;
}
/**
 * Asks for all that the panel shows, changed or not.
 */
export interface SyncRequest {
  type: "sync";
}
/**
 * Asks for the rows before an index.
 */
export interface RowsRequest {
  type: "rows";
  before: number;
}
export interface StartQuestion {
  type: "start";
}
export interface RunsQuestion {
  type: "runs";
  page: number;
}
/**
 * Asks for all of a row that was cut.
 */
export interface RowQuestion {
  run: string;
  type: "row";
  index: number;
}
export interface ReadQuestion {
  type: "read";
  reference: ResultReference | RunReference | RequestReference | MessageReference | SummaryReference;
  offset: number;
  run: string;
}
/**
 * The body of a reply whose status is an error.
 */
export interface RouteFailure {
  message: string;
}
export interface RunCode {
  cells: CodeCell[];
}
/**
 * The first of the `total` runs that a search finds. `waiting` has all in the folder that need an answer.
 */
export interface RunListing {
  runs: (CardWithControls | UnreadableRun)[];
  total: number;
  waiting: string[];
}
/**
 * Where a run was last driven. A kernel keeps its id when its notebook is renamed, and when it is restarted.
 */
export interface RunOrigin {
  notebook: string;
  kernel: string;
  cell: string;
}
/**
 * The metadata of the output that stands in for a run's own.
 */
export interface StandInMetadata {
  jazz_nb_run: string;
  jazz_nb_underway: Underway;
}
/**
 * Where a run is, and how it is to be shown. Saved notebooks hold it, so its fields are never renamed.
 */
export interface Underway {
  store: string;
  run: string;
  with_steps: boolean;
}
/**
 * What a question carries and its reply repeats, because all views of a widget hear all its replies.
 */
export interface Ticket {
  ticket: string;
}
/**
 * The footer of a run that has been undone, without its steps.
 */
export interface UndoNews {
  mime: "application/vnd.jazz-nb.undo+json";
  run: string;
  /**
   * Sanitized markup. A string without this note is text.
   */
  html: string;
  text: string;
}
