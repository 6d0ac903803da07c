"""Watches each step: what it reads and what it changes, in the kernel and outside it.

Theory of operation
-------------------
A watch keeps no history. It is given the run's changes so far, as the journal has them, so it works the same in the
kernel that started the run and in one that resumes it.

The *step's* state machine, and what the caller stores at each point:

    the watch is made -----------> the code runs ------------> changes()
    fingerprints the variables     `audit` hears what it       fingerprints those variables again,
    that the step can reach,       does outside the kernel     and saves the ones that differ
    and keeps those that it is
    expected to change
            |                                                        |
    stored with CallStarted                                    stored with CallFinished

The static check (`kernel.risk`) only says what to keep in advance. What is recorded as read or changed was observed:

- The variables that a step can *reach* are those that its code mentions, in strings too, and then the globals of the
  functions inside them, and the other names of the same objects. Each is compared by content after the step.
- Which names it bound or deleted is found by comparing every name's object before and after.
- Once one of the user's values has changed in place, all variables are searched for parts of it.

The invariant is that a variable which the step can reach has its `before` fingerprint in the journal when the code
starts. After a kill, a resume can then tell whether the live value is still the one that the run found.

    usage               the names and the texts in a step's code
    variable_watch      its variables
    outside_inputs      what its code and its variables say of inputs that raise no event
    step_watch          all of one step
    comparison          a recorded run's inputs, against the kernel and the disk as they are now
"""
