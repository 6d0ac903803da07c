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

A step was observed as a whole, and its text only says which of its statements did what. So observation corrects what
is guessed from the text, both ways. A guess at a change that the step was not seen to make is dropped. What it was seen
to change and no statement explains, all that could have done it did. Of the user's own cells, there is only the text.

What a statement is there to do is no guess. It counts even if this data gave it nothing to do, since other data will:

    if late: rate = 3               a binding, in any branch
    df.dropna(inplace=True)         a store, also through another name for `df`, or in a function whose text is known
    clean(df)                       unknown code that is called for no result, and is not what printed or drew

A slice can therefore be wrong, and only running it shows that it is not. `jazz_nb.code_to_keep` does.

    statements      a piece of code as statements, and what the text of each says
    branches        what a statement binds and reads, whichever way it goes
    alterations     which values a statement may change in place
    identities      which objects a variable may refer to
    stores          which values a statement is there to change
    handles         which statements belong to a figure or an open file
    steps           a step's statements, corrected by what was observed
    backward        the slice
    setup           the slice of the user's cells that a run depends on
"""
