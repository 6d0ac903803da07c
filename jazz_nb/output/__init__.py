"""Turns what a call prints and displays into its recorded result.

Theory of operation
-------------------
A call's output has two readers. The model gets one text, and people get nbformat outputs. Both come from one copy:

    streams, values,       Collector                  Spool                      outcomes
    displays, errors  -->  a list of pieces, each --> the text as a terminal --> CallFinished: the text or a reference
    (from any thread)      a range of the spool       would leave it, masked     to it, the outputs and the figures
                               |
                               +--> images and large displays: files of their own --> gallery: what the user will see

The invariant is that text is masked before it is stored, and so before anything is cut from it: half a key no longer
looks like one. The spool is a `store.writer.MaskedText`, which sees to that.

Masking has a fixed cost, and a loop may print millions of short texts. So after a call's first `UNBATCHED` writes, the
collector joins them. It passes a batch on when that is large, when another kind of output comes, or when anyone reads.

The *spool's* state machine:

                over `IN_MEMORY` bytes             over `LIMIT_MB`
    in memory -------------------------> on disk ------------------> full: further text is dropped, and code is stopped

    when the call ends, from any state:    it fits the call's allowance --> sent whole, and the file is deleted
                                           it does not ------------------> offloaded: the file stays, and the model
                                                                           gets its id, its head and its tail

Memory stays bounded however much is printed: of the pieces, only the first and the last `KEPT_OUTPUTS` are kept.
"""
