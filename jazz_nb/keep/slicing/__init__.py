"""Reduces the code that ran to the statements on which some results depend: a *slice*.

Theory of operation
-------------------
Each top-level statement *reads* some things, *binds* others anew, and *alters* others in place. A thing is a variable,
a file, the settings of the process, or the state of the random numbers. One pass from the last statement to the first
keeps those that bind or alter what is still wanted:

    wanted: clean
    clean = clean.assign(y=rate)     kept       wanted: clean, rate
    unrelated = df.describe()
    clean = df.dropna()              kept       wanted: rate, df
    clean = df.fillna(0)                        a wrong turn: nothing wants that `clean`
    rate = 2                         kept       wanted: df, which is the slice's input

What a statement did comes from its record. What it would do to other data comes from its text (`analysis.intent`).
Either counts, for the variable and its aliases. If no statement explains a change, every one that could have caused it
is blamed. A statement that is kept brings its *mates*, such as the `close()` of a file that it opened.

Some code has no records. A step from store format 2 is kept or dropped whole. The user's own cells go by their text.

A slice can be wrong, and only running it shows that it is not. `jazz_nb.keep` does.

    statements      a statement that ran, with what it reads, binds and alters
    steps           a run's statements, with their records
    backward        the slice
    setup           the slice of the user's cells that a run depends on
"""
