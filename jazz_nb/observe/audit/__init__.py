"""Observes what a step does outside the kernel, and stops what it has no permit for.

Theory of operation
-------------------
Python raises an *audit event* before it opens a file, lists a folder, starts a process or connects a socket. One hook
passes each event to the `Audit` of the step that is running, which makes one of four things of it:

    nothing      it is a library's own business: an import, a cache, a font, a temporary file
    an input     a file, a listing, a shell command that only looks. It is fingerprinted, or noted as *unchecked*
    a source     a query to a server, or a GET. It needs the permit and is listed, but does not count as an effect
    an effect    if the step's `Permit` covers it, it goes ahead. If not, `Blocked` is raised in its place

The invariant is that the event comes first. So an input's fingerprint is of the file as the run found it, a file is
backed up before it is written, and a blocked effect does not happen, even if the code catches the error.

A step answers for itself alone: only the events of its own threads reach its audit (`execution.threads`).

The *file's* state machine, over a run:

                read                                 written
    unknown ----------> an input ------------------------------> an input that the run changed
       |                fingerprinted                            backed up, and fingerprinted again after the step
       |
       +--------------> the run's own: reading it later does not make it an input
             backed up, and written

Native code and other processes raise no events. What they touch is found from the paths that the step *names*: in its
code, in its variables and handles, in its commands, and in its calls to `os.path`. A named path is compared before and
after the step. If it has changed, `records` says who changed it. If not, it may have been read.

A step is never paused for a question: half a step cannot be parked, and it may hold locks.

    listener    the audit hook
    callers     whether the code caused an event, or a library did for its own purposes
    clients     the taps that give a statement or a request an event
    events      what each event means
    step        one step's `Audit`: its permit, its effects, and the trail that it leaves in case of a kill
    records     the paths that it names or writes, and who changed each
    reads       its inputs
    files       which files count, their keys in the journal, and their fingerprints
"""
