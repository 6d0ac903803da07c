"""Observes each step: what it reads and what it changes, in the kernel and outside it.

Theory of operation
-------------------
The observer is given the run's changes so far, as the journal has them. So it works the same in the kernel that started
the run and in one that resumes it.

    before the step ------------> each statement -------------> after the step
    fingerprint and hold the      record what it read, bound,   compare those variables again,
    variables that it can reach   changed, wrote and showed     and save the ones that differ
            |                                                            |
    stored with CallStarted                                     stored with CallFinished

- The variables that a step can *reach* are those that its code mentions, in strings too, and then the globals of the
  functions inside them, and the other names of the same objects.
- Which names it bound or deleted is found by comparing every name's object before and after.
- Once one of the user's values has changed in place, all variables are searched for parts of it: its *aliases*.

Three rules hold:

- A variable that the step can reach has its fingerprint in the journal when the code starts. After a kill, a resume
  can then tell whether the live value is still the one that the run found.
- Each of the user's values that it can reach is held so that it can be put back, or the step asks first. The early
  warning (`risk`) only decides whether to ask.
- A step answers for itself alone. A change that only a thread of the user's could have made is not recorded. One that
  either could have made is recorded as *unclear*.

    observer            what lasts from one step of a run to the next, and which variables a step can reach
    step_watch          all of one step
    step_variables      holding them, and comparing them afterwards
    statements          the record of each statement
    others              what the user's own threads and widgets can reach
    outside_inputs      what a step's code and its variables say of inputs that raise no event
    audit               what it does to files, processes and sockets
    transactions        keeping it from ending a transaction of the user's
    ownership           whose each variable is
"""
