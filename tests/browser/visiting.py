"""Opening the site's pages, and noting what goes wrong in them."""

import re
from functools import cache

from axe_playwright_python.sync_playwright import Axe

from tests.building import ROOT

DESKTOP = {"width": 1400, "height": 900}
PHONE = {"width": 375, "height": 700}
SOURCES = {
    path.relative_to(ROOT / "docs").with_suffix(".html").as_posix(): path
    for path in sorted((ROOT / "docs").rglob("[!.]*.md"))
}
LESSONS = [name for name in SOURCES if name.startswith("lessons/")]
BOXES = "article :is(pre, .table-wrapper, .math-wrapper, .long-formula)"
CLIPPED = """boxes => boxes
    .filter(box => box.checkVisibility() && box.scrollWidth > box.clientWidth + 1)
    .map(box => box.textContent.trim().slice(0, 60))"""
A4_TEXT = {"width": 642, "height": 964}


def lesson(number):
    return next(name for name in LESSONS if name.startswith(f"lessons/{number:02}"))


def lessons_with(directive):
    return [name for name in LESSONS if f"{{{directive}}}" in SOURCES[name].read_text("utf-8")]


class Visit:
    def __init__(self, page, root):
        self.page, self.root, self.problems = page, root, []
        note = self.problems.append
        page.on("console", lambda line: line.type == "error" and note(f"{page.url}: {line.text}"))
        page.on("pageerror", lambda error: note(f"{page.url}: {error}"))
        page.on("response", lambda reply: reply.status >= 400 and note(f"missing: {reply.url}"))
        page.route(re.compile(f"^(?!{re.escape(root)})"), self._refuse)

    def _refuse(self, route):
        self.problems.append(f"outside request: {route.request.url}")
        route.abort()

    def open(self, name):
        self.page.goto(self.root + name, timeout=120_000)
        return self.page


def unfold(page):
    page.evaluate("document.querySelectorAll('details').forEach(box => box.open = true)")


def isolate(page, selector):
    """Leaves only these in the article. Laying out a whole lesson costs more than most tests do."""
    page.evaluate(
        """selector => {
            const kept = [...document.querySelectorAll(`article :is(${selector})`)];
            const prune = parent => [...parent.children].forEach(child => {
                if (!kept.some(each => child.contains(each))) child.remove();
                else if (!kept.includes(child)) prune(child);
            });
            prune(document.querySelector("article"));
        }""",
        selector,
    )
    unfold(page)
    return page.locator(selector).first


def settle(page):
    """Waits until each box that scrolls takes the focus, however long the browser needs."""
    page.evaluate("document.fonts.ready.then(() => null)")
    page.wait_for_function(
        """boxes => [...document.querySelectorAll(boxes)].every(box =>
            box.scrollWidth <= box.clientWidth || box.hasAttribute("tabindex")
            || !box.checkVisibility() || getComputedStyle(box).overflowX !== "auto")""",
        arg=BOXES,
        timeout=120_000,
    )


def scrolls_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


def faults_in_print(page):
    """With every solution and hint opened, so that those are looked at too."""
    page.locator(".solution, .task-hint").evaluate_all("all => all.forEach(box => box.open = true)")
    page.set_viewport_size(A4_TEXT)
    page.emulate_media(media="print", color_scheme="dark")
    furniture = ".skip-to-content, .sidebar-drawer, .toc-drawer, header, footer, button, textarea"
    faults = page.locator(furniture).filter(visible=True).all_text_contents()
    faults += page.locator(BOXES).evaluate_all(CLIPPED)
    content = page.locator("svg.plot, .explorer, article math:not(.reason *)")
    faults += content.filter(visible=False).all_text_contents()
    return faults + ["too wide"] * page.evaluate("document.body.scrollWidth > innerWidth")


def thin_out(page):
    """Removes what axe would spend most of its time on, and learn nothing from.

    A token of code becomes plain text if one of its colour, on its ground, was already seen. A
    figure is one image to axe, whatever is in it.
    """
    page.evaluate(
        """() => {
            const seen = new Set();
            for (const code of document.querySelectorAll("pre")) {
                if (!code.checkVisibility()) continue;
                const ground = code.parentElement.parentElement.className;
                for (const token of code.querySelectorAll("span:not([id], :has(*))")) {
                    const kind = `${ground} ${token.className}`;
                    if (seen.has(kind)) token.replaceWith(token.textContent);
                    else seen.add(kind);
                }
                code.normalize();
            }
            for (const plot of document.querySelectorAll("svg.plot")) plot.replaceChildren();
        }"""
    )


# Contrast takes most of axe's time, and a page repeats a few looks thousands of times. This marks
# two pieces of text for each combination of colour, size and the grounds behind it.
_SAMPLE_TEXT = """() => {
    const grounds = new Map(), counts = new Map();
    for (const element of document.querySelectorAll("*")) {
        const style = getComputedStyle(element);
        const own = [style.backgroundColor, style.backgroundImage, style.opacity].join();
        const plain = own === "rgba(0, 0, 0, 0),none,1";
        grounds.set(element, (grounds.get(element.parentElement) ?? "") + (plain ? "" : own));
        const texts = [...element.childNodes].filter(node => node instanceof Text);
        const text = element.value || texts.map(node => node.data).join("");
        const look = [
            grounds.get(element), style.color, style.fontSize, style.fontWeight, element.className,
            element.checkVisibility(), /\\w\\w/.test(text), /\\S/.test(text),
        ].join();
        counts.set(look, (counts.get(look) ?? 0) + 1);
        if (counts.get(look) <= 2) element.dataset.sample = "";
        else delete element.dataset.sample;
    }
}"""


@cache
def _axe_script():
    return Axe().axe_script


def axe_violations(page, within=None, rules=None):
    """By all of axe's default rules, or those named. Only a line for each one leaves the page."""
    settle(page)
    if not page.evaluate("'axe' in window"):
        page.evaluate(_axe_script())
        # axe would not judge the contrast of any text in a box that has shadows at its sides.
        page.add_style_tag(content=f"{BOXES} {{ background-image: none !important }}")
        # Nor may a colour be caught on its way from one theme to the other.
        page.add_style_tag(content="* { transition: none !important }")
    page.evaluate(_SAMPLE_TEXT)
    return page.evaluate(
        """async ([within, rules]) => {
            axe.configure({ rules: [{ id: "color-contrast", selector: "[data-sample]" }] });
            // No default rule reads style sheets, and axe cannot fetch them from file://.
            const options = { resultTypes: ["violations"], preload: { assets: ["media"] } };
            if (rules) options.runOnly = rules;
            const { violations } = await axe.run(within ?? document, options);
            return violations.map(({ id, nodes }) =>
                `${id} (${nodes.length}): ${nodes[0].target}: ${nodes[0].failureSummary}`);
        }""",
        [within, rules],
    )
