"""What people see.

    records -> transcript -> rows, gauges, cards, footer -> the front end, static HTML, plain text, exports

`transcript` is the one projection of a run's records. `rows`, `gauges`, `cards`, `footer` and `controls` hold the
models that are made from it, and decide every label and alert. The renderers only draw those models. `wire` says how
the models reach TypeScript.
"""
