"""Observes what a step reads and writes outside the kernel, so that a recorded answer is known to be stale when it is.

Theory of operation
-------------------
Python raises an *audit event* before it opens a file, lists a folder, starts a process or connects a socket. One hook
is installed for the life of the process, since a hook cannot be removed. It passes each event to every `Audit` that is
listening, and that keeps those that are its own step's. An event is not the step's if it comes from an import, from a
library's housekeeping with processes and sockets, or from a thread that was there before.

The *file's* state machine, over a run:

                read                                 written
    unknown ----------> an input ------------------------------> an input that the run changed
       |                fingerprinted before the read            fingerprinted again after the step
       |
       +--------------> the run's own: reading it later does not make it an input
             written

The invariant is that an input's first fingerprint is of the file as the run found it. That holds because the event
comes before the read. Folder listings and globs are inputs too. Installed packages, caches and the store are not.

A database, a process or the network has no fingerprint, so its use is only noted, as *unchecked*.

Code written in C raises no events. Two guesses make up for some of that:

- Paths that the code spells out are compared by size and time, before and after the step. One that changed was
  written, and any other that exists counts as read.
- A variable that is a client of a known library, such as a DuckDB connection, counts as used if the step names it.

The hook only listens: it never raises, and stops nothing.

    listener    the hook, and one step's `Audit`
    files       which files count, their keys in the journal, and their fingerprints
"""
