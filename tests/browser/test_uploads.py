"""Uploads that are cut off, in a real browser."""

import hashlib
from random import Random

import pytest
from playwright.sync_api import expect

from tests.reports.made_up_studies import write_film

CHUNK = 4 * 2**20


@pytest.fixture
def film_of_three_chunks(tmp_path):
    def write(seed):
        padding = {"EncapsulatedDocument": Random(seed).randbytes(2 * CHUNK + 1000), "StudyInstanceUID": f"2.25.{seed}"}
        return write_film(tmp_path / "disc" / "ward" / "film.dcm", **padding, SOPInstanceUID=f"2.25.1{seed}")

    return write


def watch_chunks(page, cut):
    """The offsets that the page sends. `cut(route, offsets)` says whether it has dealt with the latest itself."""
    offsets = []

    def handle(route):
        if route.request.method != "PATCH":
            return route.continue_()
        offsets.append(int(route.request.headers["upload-offset"]))
        return cut(route, offsets) or route.continue_()

    page.unroute_all()
    page.route("**/api/uploads/*/", handle)
    return offsets


def drop_after_first_chunk(route, offsets):
    if offsets[-1]:
        route.abort("connectionreset")
    return bool(offsets[-1])


def start(page, folder):
    page.locator("input[webkitdirectory]").set_input_files(folder)
    page.locator("form[data-upload] button.primary").click()


def stored_file(page, clinic):
    expect(page.locator("#job")).to_have_attribute("data-state", "done")
    study = page.get_by_role("link", name="disc/ward/film.dcm").get_attribute("href")
    [file] = page.request.get(f"{clinic.url}/api{study}").json()["files"]
    return file["sha256"]


def test_an_upload_outlives_a_dropped_connection(clinic, page, film_of_three_chunks):
    film = film_of_three_chunks(1)
    clinic.sign_in(page, "clinician")
    page.goto(clinic.url + "/studies/upload/")
    is_down = True
    offsets = watch_chunks(page, lambda route, offsets: is_down and drop_after_first_chunk(route, offsets))
    start(page, film.parents[1])
    expect(page.get_by_text("The connection dropped")).to_be_visible()
    expect(page.get_by_text("4.0 MB of 8.0 MB")).to_be_visible()
    page.get_by_role("button", name="Pause").click()
    is_down = False
    page.get_by_role("button", name="Continue").click()
    assert stored_file(page, clinic) == hashlib.sha256(film.read_bytes()).hexdigest()
    assert offsets.count(0) == 1


def test_a_dropped_chunk_is_sent_again_unasked(clinic, page, film_of_three_chunks):
    film = film_of_three_chunks(2)
    clinic.sign_in(page, "clinician")
    page.goto(clinic.url + "/studies/upload/")
    offsets = watch_chunks(page, lambda route, offsets: len(offsets) < 4 and drop_after_first_chunk(route, offsets))
    start(page, film.parents[1])
    assert stored_file(page, clinic) == hashlib.sha256(film.read_bytes()).hexdigest()
    assert offsets == [0, CHUNK, CHUNK, CHUNK, 2 * CHUNK]


@pytest.mark.parametrize(("first", "second", "goes_on_from"), [(3, 3, CHUNK), (4, 5, 0)])
def test_after_a_reload_the_same_files_go_on_and_lookalikes_start_afresh(
    clinic, page, film_of_three_chunks, first, second, goes_on_from
):
    film = film_of_three_chunks(first)
    clinic.sign_in(page, "clinician")
    page.goto(clinic.url + "/studies/upload/")
    watch_chunks(page, drop_after_first_chunk)
    start(page, film.parents[1])
    expect(page.get_by_text("The connection dropped")).to_be_visible()
    page.once("dialog", lambda leaving: leaving.accept())
    page.reload()
    expect(page.get_by_text("had reached 50%")).to_be_visible()

    size = film.stat().st_size
    assert film_of_three_chunks(second).stat().st_size == size
    offsets = watch_chunks(page, lambda route, offsets: False)
    start(page, film.parents[1])
    assert stored_file(page, clinic) == hashlib.sha256(film.read_bytes()).hexdigest()
    assert offsets[0] == goes_on_from
    assert page.request.get(clinic.url + "/api/uploads/").json() == []
