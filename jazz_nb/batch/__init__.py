"""`Agent.map`: one run for each item. Whole runs, never steps, are spread out.

Theory of operation
-------------------
Running code takes over a process's streams and signals, so each run gets a process of its own. Four parts lead there:

    batch  --executor-->  task  --connects-->  fork server --forks-->  worker
    the caller: names     any thread or        one for each process    one run, in a process
    each item, and        process, on any      that runs tasks; has    that does nothing else
    gathers the runs      machine              imported litellm

All that comes back is a run's id, or an error. The caller reads the run from the store, which all of them share.

The invariant is that an item's run is found by its name, which is a digest of the prompt and the item's values.
Starting a named run resumes it, or returns its record, if there is one, and a run has one owner at a time. So a task
can be tried again at any point, by us or by an executor, and repeats nothing.

The *task's* state machine:

               +-- the worker died: again, up to `TRIES` times -------+
               v                                                      |
    queued --> has a worker ------------------------------------------+--> the run's id, or an error

The *worker's*:

    waiting <---> running --------------------------------------> sends the id, and exits
    the run has      |
    another owner    +-- the token is gone, or the task hung up --> halts the run as failed; exits within `GRACE`

The *token* is an empty file that the caller keeps in the store for the length of the batch. A task that cannot see it
does not share the store. A worker that sees it go knows that the batch was called off.
"""
