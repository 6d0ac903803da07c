"""Saves the variables that a run's steps change, and restores them in another kernel.

Theory of operation
-------------------
A run is resumed from data, and no step is run again. So each step's record holds its *changes* (`record.changes`): the
user's variables that it was the first to see, and the variables that it left with a new value. Their sum over the
journal, `RunChanges`, has up to two facts about a variable:

    before    its fingerprint when the run first saw it, if the run did not make it
    latest    its fingerprint as the run left it, with a snapshot, an alias, or the reason that it is not saved.
              None if the run deleted it

A *fingerprint* is a digest of a value's content. A *snapshot* is a signed pickle of a variable. The user's variables
get a fingerprint when a step uses them (`observe`), and a snapshot only once a step has changed them.

The *variable's* state machine:

                 a step uses it             a step changes or deletes it
    the user's -----------------> seen -------------------------------------> the run's <-- a step makes it
                                  has a `before`                              has a `latest`, which each further
                                   ^                                          change replaces
                                   |                                              |
                                   +-- the user changed it while the run halted --+

The invariant is that every snapshot which the journal refers to as a latest value is on disk. A snapshot is synced
before the record that names it, and is deleted only after the record that replaces it has been stored. A kill at any
moment therefore leaves the snapshots of the last step that was recorded as finished.

    saving          writes the variables that a step changed, and those that have parts in common with them
    restoring       brings them back, without overwriting the user's own work
    process_state   the same for the working folder, the environment, seeds and options
    pickling        pickles that refer to other variables, and to the live globals

`store.signed_files` has the files and their signatures, and `execution.typed_result` saves a run's result.
"""
