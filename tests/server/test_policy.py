"""The browser tests fail on any violation. This finds those on pages that no browser test opens."""

import re

from django.conf import settings

INLINE = re.compile(r"<style|\sstyle=|\son[a-z]+=|\shx-on|javascript:|<script(?![^>]*(src=|application/json))")
ANOTHER_HOST = re.compile(r"""(<(script|link|img)[^>]*(src|href)=|url\(|@import |from )["']?(https?:)?//""")


def files_matching(pattern, *globs):
    paths = [path for glob in globs for path in settings.ASSETS_DIR.glob(glob)]
    assert paths
    return [path for path in paths if pattern.search(path.read_text())]


def test_no_template_has_an_inline_style_or_script():
    assert files_matching(INLINE, "templates/**/*.html") == []


def test_nothing_is_loaded_from_another_host():
    assert files_matching(ANOTHER_HOST, "templates/**/*.html", "static/**/*.css", "static/**/*.js") == []


def test_no_form_that_htmx_posts_puts_its_text_in_a_url_before_htmx_has_loaded():
    """A browser's own way is GET. With `method="dialog"`, it sends nothing."""
    assert files_matching(re.compile(r"<form(?![^>]*\smethod=)[^>]*\shx-post="), "templates/**/*.html") == []
