"""A notebook with a cell for each row of the Run All table, and what executing it a second time has to show.

The first execution ends with the kernel's death. Any front end can do the executing.
"""

import re
import sqlite3
import time
from collections import Counter
from contextlib import closing

from jazz_nb import Agent, list_runs, open_run

from support.insides import state_of
from support.lab import notebook
from support.provider import Refusal, code

SETUP = """%load_ext jazz_nb
%agent config model=openai/mock api_base={url} approval=never context=none
import os, sqlite3
again = os.path.exists('again')
rows, queue, day, cap, patience = [1, 2], [3], 1 + again, 9 if again else 2, 100 if again else 3
database = sqlite3.connect('shop.db')"""
QUERY = "print(database.execute('SELECT count(*) FROM orders').fetchall())"
ROWS = {  # the cell's flags, and the code that the model runs before it answers
    "unchanged": ("--into answer", "total = sum(rows); rows.append(total)"),
    "unrestorable": ("", "queue = (item for item in list(queue)); open('queued', 'w').close()"),
    "database": ("", QUERY),
    "unchecked": ("", f"{QUERY}; open('asked', 'a').write('x')"),
    "unchecked_named": ("--name orders", f"{QUERY}; open('asked', 'a').write('x')"),
    "changed_variable": ("", "print(day)"),
    "changed_file": ("", "print(open('input.txt').read())"),
    "changed_with_effects": ("", "with open('sent', 'a') as file: file.write(str(day))"),
    "fresh": ("--fresh", "print(1)"),
    "failed": ("", "print(1)"),
    "timed_out": ("--hard-timeout {patience}", "import time; time.sleep(60)"),
    "parked": ("--name parked --reuse only --approval risky", "with open('approved', 'a') as file: file.write('x')"),
    "capped_higher": ("--max-iterations {cap}", "print(1)"),
    "capped": ("--max-iterations 2", "print(1)"),
    "stopped": ("", "print(1)"),
    "stalled": ("--stall-after 1", "print(1)"),
    "empty": ("", "print(1)"),
    "crashed": ("", "open('killed', 'a').write('x'); os.kill(os.getpid(), 9)"),
}


class Table:
    def __init__(self, folder, provider):
        self.folder, self.url, self.asked, self.again = folder, provider.url, Counter(), False
        cells = [f"%%agent --new {flags}\nRow {row}." for row, (flags, _) in ROWS.items()]
        self.notebook = notebook(SETUP.format(url=provider.url), *cells, "print(total, rows, answer)")
        for cell in self.notebook.cells[1:]:
            cell.metadata.tags = ["raises-exception"]
        (folder / "input.txt").write_text("one")
        with closing(sqlite3.connect(folder / "shop.db")) as database:
            database.execute("CREATE TABLE orders (id)")
        provider.play(self.answer)

    def between_executions(self):
        store = self.folder / ".jazz"
        Agent(model="openai/mock", api_base=self.url, store=store).run("Row parked.", name="parked").approve()
        assert open_run("parked", store).status == "awaiting_approval"
        (self.folder / "input.txt").write_text("two")
        (self.folder / "again").touch()
        self.asked, self.again = Counter(), True

    def check(self, row, executed, attended):
        outputs = executed.cells[1 + list(ROWS).index(row)].outputs
        shown = "".join(output.get("text") or output.get("data", {}).get("text/plain", "") for output in outputs)
        error = "".join(output.get("evalue", "") for output in outputs)
        runs = [run for run in list_runs(self.folder / ".jazz") if state_of(run).opened.prompt == f"Row {row}."]
        seen = (len(runs), self.asked[row], runs[0].status)
        match row:
            case "unchanged":
                assert seen == (1, 0, "done")
                assert not error
                assert "Reproduced" in shown
                assert executed.cells[-1].outputs[0].text == "3 [1, 2, 3] Answer unchanged.\n"
            case "database":
                assert (seen, error) == ((1, 0, "done"), "")
            case "unrestorable":
                assert seen == (1, 0, "done")
                assert "your variable queue" in error
            case "unchecked" if not attended:
                assert seen == (1, 0, "done")
                assert all(way in error for way in ("--name", "--fresh", "--reuse only"))
            case "unchecked" | "unchecked_named":
                assert seen == (1, 0, "done")
                assert not error
                assert "could not be checked" in shown
            case "changed_variable" | "changed_file" | "fresh":
                assert seen == (2, 2 if row == "fresh" else 1, "done")
                assert not error
                assert "Recorded" not in shown
            case "changed_with_effects":
                assert seen == (1, 0, "done")
                assert "writes the file sent" in error
                assert "--fresh" in error
                assert (self.folder / "sent").read_text() == "1"
            case "failed" | "timed_out" | "parked" | "capped_higher" | "crashed":
                assert seen == (1, 1, "done")
                assert not error
                assert (self.folder / "approved").read_text() == (self.folder / "killed").read_text() == "x"
            case _:
                status = "iteration_capped" if row == "capped" else row
                assert seen == (1, 0, status)
                assert status in error
                assert "Recorded report" in shown

    def answer(self, seen):
        row = re.search(r"Row (\w+)\.", seen.said("user")[0])[1]
        self.asked[row] += 1
        if not seen.results or (row == "stalled" and seen.may_call):
            return code(ROWS[row][1])
        if row == "stopped":
            list_runs(self.folder / ".jazz")[0].stop()
            time.sleep(2)
        if row == "failed" and not self.again:
            return Refusal(400)
        return "" if row == "empty" else f"Answer {row}."
