"""Picks the notes on data that an answer rests on. A wrong turn that nothing later built on is left out."""

from collections.abc import Sequence, Set

from jazz_nb.record.events import CallFinished, DataNote


def under_the_answer(results: Sequence[CallFinished], cited: Set[int], named: Set[str]) -> list[tuple[int, DataNote]]:
    """Return them in order, each with its step. `results` are of the run's code.

    An answer rests on the last step, the `cited` steps, the `named` variables and the files that the run wrote. One
    backward pass adds each statement that those come from. A missing name counts only if no step came after it.
    """
    records = [each for result in results if result.lineage for each in result.lineage.statements]
    variables, files = set(named), {key for each in records for key in each.wrote}
    found = []
    for result in reversed(results):
        is_last = result is results[-1]
        for number, each in reversed(list(enumerate(result.lineage.statements if result.lineage else ()))):
            gave = {*each.bound, *each.changed, *each.perhaps_changed}
            if is_last or result.step in cited or gave & variables or files.intersection(each.wrote):
                variables = variables.difference(each.bound).union(each.read)
                files = files.difference(each.wrote).union(each.reread)
                notes = (note for note in reversed(result.notes) if note.statement == number)
                found += [(result.step, note) for note in notes if note.kind != "name" or is_last]
    return found[::-1]
