"""Data notes: what a step did to its data that is easy to miss, and the real names nearest to one that it missed.

Theory of operation
-------------------
A wrong analysis seldom raises an error. It drops most rows, or filters on a spelling that the data does not have. There
are many ways to write each slip, but all pass through a few functions of the library. So those are watched while a step
runs, and its code is not read.

    a watched function returns --> `watching`: is it the step's call? --> `pandas` or `polars` measures --> `findings`
    an error ends the step, or its handler prints --> `missing`: which name, and which real ones? --------> `findings`

`findings` has the rules and the words, for every library. Its notes go before the step's output and into the step's
record. `resting` picks those that the reader of the answer is told.

Only a call's arguments and its result are read, and nothing is run again. So a lazy frame gets no notes. A large table
is read through a sample, which is the same each time: a note costs little, and the same data gives the same note.
"""
