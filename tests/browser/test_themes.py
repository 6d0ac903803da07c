"""Every word that we draw can be read, in JupyterLab's light and dark themes, and in VS Code's dark one."""

import threading

import pytest
from playwright.sync_api import expect

from support.provider import Answer, code

LEAST_CONTRAST = 3  # WCAG's lowest bar for any text

# Painting the colours on a canvas blends those that are partly transparent, however they are written.
CONTRASTS = """root => {
  const canvas = new OffscreenCanvas(1, 1).getContext('2d', {willReadFrequently: true});
  const luminance = (colours) => {
    for (const colour of ['white', ...colours]) {
      canvas.fillStyle = colour;
      canvas.fillRect(0, 0, 1, 1);
    }
    const [red, green, blue] = [...canvas.getImageData(0, 0, 1, 1).data]
      .map((part) => part / 255)
      .map((part) => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4));
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
  };
  const behind = (node) => (node ? [...behind(node.parentElement), getComputedStyle(node).backgroundColor] : []);
  const ownText = (node) => [...node.childNodes].filter((it) => it.nodeType === 3).map((it) => it.data).join('').trim();
  return [...root.querySelectorAll('*')]
    .filter((node) => ownText(node) && node.checkVisibility() && !node.closest(':disabled'))
    .map((node) => {
      const ratio = luminance([...behind(node), getComputedStyle(node).color]) / luminance(behind(node));
      return [ownText(node), Math.max(ratio, 1 / ratio)];
    });
}"""


def faint(view):
    contrasts = view.evaluate(CONTRASTS)
    assert len(contrasts) > 10
    return [(text, round(contrast, 1)) for text, contrast in contrasts if contrast < LEAST_CONTRAST]


@pytest.mark.parametrize("theme", ["Dark", "Light"])  # the server keeps the last one
def test_the_panel_and_the_saved_output_can_be_read(lab, folder, provider, theme):
    hold = threading.Event()
    provider.play(
        code("print('line\\n' * 20_000)", "First the **log**."),
        code("logs['missing']"),
        code("logs['slow'] = logs.ms > 1; logs.head(2)"),
        Answer("One request was `slow`.", reasoning="Pondering.", hold=hold),
    )
    load = "import pandas as pd; logs = pd.DataFrame({'ms': range(3)})"
    lab.open("%load_ext jazz_nb", load, "%%agent --approval never\nHow slow?")
    lab.theme(theme)
    lab.command("notebook:run-all-cells")
    expect(lab.panel.get_by_text("Pondering.")).to_be_visible()
    live = faint(lab.panel)

    hold.set()
    saved = lab.cells.nth(2).locator(".jp-OutputArea")
    expect(saved.get_by_text("3 steps")).to_be_visible()
    saved.evaluate("area => area.querySelectorAll('details').forEach((each) => (each.open = true))")
    assert (live, faint(saved)) == ([], [])


# As in VS Code's Dark Modern. Its widgets also get JupyterLab's light colours, and a white background.
VS_CODE = """
:root {
  --vscode-editor-foreground: #ccc;
  --vscode-editor-background: #1f1f1f;
  --vscode-descriptionForeground: #9d9d9d;
  --vscode-debugTokenExpression-name: #c586c0;
  --vscode-debugTokenExpression-string: #ce9178;
  --vscode-debugTokenExpression-number: #b5cea8;
}
.cell-output-ipywidget-background { background: white !important; }
"""


def test_the_panel_follows_the_theme_of_vs_code(lab, folder, provider):
    provider.play(code("import os  # a comment\nopen('one', 'w').write(str(1))"))
    lab.run_all("%%agent\nGo.")
    expect(lab.panel.get_by_role("group", name="Approval needed")).to_be_visible()
    lab.page.add_style_tag(content=VS_CODE)
    behind = lab.panel.locator("..")
    behind.evaluate("node => node.classList.add('cell-output-ipywidget-background')")
    expect(lab.panel).to_have_css("background-color", "rgb(31, 31, 31)")
    expect(behind).to_have_css("background-color", "rgba(0, 0, 0, 0)")
    assert faint(lab.panel) == []
