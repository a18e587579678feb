import json

import pytest

LAYERS = """
input x: f32[1, 16, 48, 48], w: f32[16, 16, 3, 3]
a = conv(x, w, pads = [1, 1, 1, 1]) @name(first)
b = relu(a) @name(act)
c = softmax(b, axis = 1) @name(across)
y = conv(c, w) @name(second)
output y, a
"""

HOSTILE_NAMES = [
    'say "hi", it\'s',
    "</script><script>alert(1)</script>",
    "<!--<script>",
    "<img src=x onerror=alert(2)>",
    "two\nlines",
    "größe 日本語 🙂",
    "/* profile */ $& `x` &amp;",
    "__proto__",
]

COLORS_IN_CANVAS = """canvas => new Set(new Uint32Array(
    canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data.buffer)).size"""


def chain(names, size=4096):
    lines = [f"input v0: f32[{size}]"]
    for i, name in enumerate(names):
        kind = ("tanh", "neg", "softmax", "abs", "sigmoid")[i % 5]
        lines.append(f"v{i + 1} = {kind}(v{i}) @name({json.dumps(name, ensure_ascii=False)})")
    return "\n".join([*lines, f"output v{len(names)}"])


def names_in_table(page):
    return page.locator("#step-rows .row > :nth-child(2)").all_text_contents()


def sort_by(page, title):
    page.locator("#step-head").get_by_role("button", name=title).click()


@pytest.fixture(scope="module")
def layers(profile):
    return profile(LAYERS, "--memory", "--runs", "20")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_part_is_drawn(open_page, layers, scheme):
    path, report = layers
    page = open_page(path, scheme)
    assert page.locator("html").get_attribute("data-theme") == scheme
    assert page.locator(".finding").count() == len(report["findings"])
    assert page.locator("#memory-peak .share").count() == len(report["memory"]["live_at_peak"])
    for chart in ("timeline", "memory", "roofline"):
        assert page.locator(f"#{chart}-chart").evaluate(COLORS_IN_CANVAS) > 5, chart
    for word in ("NaN", "undefined", "null", "Infinity"):
        assert word not in page.locator("body").inner_text()


def test_table_sorts_searches_and_filters(open_page, layers):
    path, report = layers
    page = open_page(path)
    slowest_first = sorted(report["ops"], key=lambda op: -op["avg_ms"])
    assert names_in_table(page) == [op["name"] for op in slowest_first]
    sort_by(page, "#")
    in_order = [op["name"] for op in report["ops"]]
    assert names_in_table(page) == in_order
    sort_by(page, "#")
    assert names_in_table(page) == in_order[::-1]

    page.fill("#search", "ACROSS soft")
    assert names_in_table(page) == ["across"]
    page.locator("#breakdown").get_by_role("button", name="conv").click()
    assert names_in_table(page) == ["second", "first"]
    page.click("#step-filter")
    page.locator("#step-rows").get_by_title("act", exact=True).click()
    assert 'activation: "a" is fetched' in page.locator("#details").inner_text()
    page.keyboard.press("Escape")
    assert page.locator("#details").is_hidden()


def test_timeline_zooms_pans_and_selects(open_page, layers):
    page = open_page(layers[0])
    chart = page.locator("#timeline-chart")
    views = [chart.get_attribute("aria-label")]

    def expect_new_view():
        page.wait_for_function(
            "([chart, seen]) => !seen.includes(chart.ariaLabel)",
            arg=[chart.element_handle(), views],
        )
        views.append(chart.get_attribute("aria-label"))

    chart.hover(position={"x": 700, "y": 60})
    page.keyboard.down("Control")
    page.mouse.wheel(0, -100)
    page.keyboard.up("Control")
    expect_new_view()
    page.mouse.down()
    chart.hover(position={"x": 500, "y": 60})
    page.mouse.up()
    expect_new_view()
    assert page.locator("#details").is_hidden(), "a drag is no click"
    page.click("#zoom-all")
    expect_new_view()
    page.click("#zoom-run")
    assert chart.get_attribute("aria-label") == views[0]

    # Some of these lie on a step, whatever the times were.
    for x in range(100, 1200, 50):
        chart.click(position={"x": x, "y": 60})
        if page.locator("#details").is_visible():
            break
    assert page.locator("#details h2").inner_text() in [op["name"] for op in layers[1]["ops"]]


def test_names_stay_text(open_page, profile):
    path, _ = profile(chain(HOSTILE_NAMES), "--opt-level", "0", "--memory", "--runs", "3")
    page = open_page(path)
    sort_by(page, "#")
    shown = [name.replace("\n", "\\n") for name in HOSTILE_NAMES]
    assert names_in_table(page) == shown
    for i, name in enumerate(shown):
        page.locator("#step-rows .row").nth(i).click(position={"x": 80, "y": 10})
        assert page.locator("#details h2").text_content() == name
    assert page.locator("script").count() == 2
    assert page.locator("img").count() == 0


def test_narrow_window_without_memory_or_arithmetic(open_page, profile):
    page = open_page(profile("input x: f32[2, 3]\ny = transpose(x)\noutput y")[0])
    page.set_viewport_size({"width": 400, "height": 800})
    assert "--memory" in page.locator("#memory").inner_text()
    assert "No step does arithmetic" in page.locator("#roofline").inner_text()
    assert page.evaluate("document.documentElement.scrollWidth") <= 400


def test_ten_thousand_ops(open_page, profile):
    """Prints the times, and asserts only what keeps them short."""
    names = [f"/layer{i // 100}/op{i}" for i in range(10_000)]
    path, _ = profile(chain(names, 512), "--opt-level", "0", "--memory", "--runs", "30")
    page = open_page(path)
    times = {"open": page.evaluate("performance.now()")}
    actions = {
        "sort by name": "document.querySelectorAll('#step-head button')[1].click()",
        "search": "search.value = 'op99'; search.dispatchEvent(new Event('input'))",
        "show all runs": "document.getElementById('zoom-all').click()",
        "select": "document.querySelector('#step-rows .row').click()",
    }
    for name, action in actions.items():
        times[name] = page.evaluate(f"""async () => {{
            const start = performance.now();
            {action};
            await new Promise(done => requestAnimationFrame(() => setTimeout(done)));
            return performance.now() - start;
        }}""")
    print(f"\n{path.stat().st_size / 1e6:.1f} MB;", *(f"{k} {v:.0f} ms;" for k, v in times.items()))
    assert page.locator("#step-count").inner_text().startswith("111 of 10,000 steps")

    page.keyboard.press("Escape")
    page.fill("#search", "")
    page.locator("#step-table").evaluate("table => table.scrollTop = table.scrollHeight")
    page.locator("#step-rows").get_by_title("/layer99/op9999", exact=True).wait_for()
    assert page.locator("*").count() < 3000
