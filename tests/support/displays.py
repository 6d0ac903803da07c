"""A run with one of each thing that is hard to show."""

from jazz_nb import tool

from support.script import play, py

QUERY = """SELECT region, sum(amount) AS revenue
FROM orders JOIN customers USING (id)
WHERE amount < 100
ORDER BY the_last_clause"""
ANSWER = r"""It is $5 now and $7 at peak, since $t_{obs}<t_{crit}$:

\[ \hat{y} = \frac{1}{n} \sum_{i=1}^n \sqrt{x_i} \]

- Run:
  ```python
  if a < b and c: print('$x')
  ```
- See <https://example.com/a?b=1&c=2>
"""
SETUP = "import altair as alt, pandas as pd, plotly.graph_objects as go\nfrom IPython.display import *\n"
CHARTS = r"""
go.Figure(go.Bar(y=[1, 2]), layout={"title": "Sales"}).show()
display(alt.Chart(pd.DataFrame({"x": [1]}), title="Costs").mark_bar())
display(HTML("<div id='map'></div><script>draw()</script>"), Math(r"\frac{a}{b}"))
display({"application/pdf": "JVBERg=="}, raw=True)
"""
STYLED = "pd.DataFrame({column: range(column, 1400, 28) for column in range(28)}).style.highlight_max()"


@tool(risk="low")
def query(sql: str) -> str:
    """Run a query."""
    return "3 rows"


def rich_run():
    calls = [("query", {"sql": QUERY}), py(SETUP + CHARTS), py(STYLED)]
    return play(calls, ANSWER, tools=[query], check_answer="off")
