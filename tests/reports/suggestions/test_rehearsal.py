from clinic_app.reports.suggestions import suggesting
from ml.studies import ANCHORS


def test_a_draft_is_rehearsed_for_every_anchor(db, monkeypatch):
    drafts, draft_once = [], suggesting.draft_once
    monkeypatch.setattr(suggesting, "draft_once", lambda *given, **more: drafts.append(draft_once(*given, **more)))
    suggesting.rehearse_drafting()
    assert len(drafts) == sum(1 + len(anchors) for anchors in ANCHORS.values())
    assert all(draft.findings for draft in drafts)
