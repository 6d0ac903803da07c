"""What a request gets when it has been made before. The model writes the code once, and the cell runs that code.

Theory of operation
-------------------
Running code is the only sure check of its results. So a run's calls become a *recipe*, which the next run of the same
request takes its steps from, with no model (`guards/running_again.py`). If it gives the results of a record, that
record's answer stands, and the new run is only its *reproduction*: it is not listed, and it is what an undo takes back.

Code that is slow, or had outside effects, is not run just to see. There the inputs are compared, as far as they can be.

    choosing        which record, and what to do with it. Start here
    recipes         a run as a recipe, and as results to compare
    judging         what comes of a recipe that has run
    executions      a change in place is not made twice in one kernel
    inputs          whether the question, what the model was told, and the data are the same
    comparison      the variables and the files
    cell_inputs     the user's cells
    policy          the verdict on a record whose code does not run again
    recorded        finding records, and restoring what one of them made
"""
