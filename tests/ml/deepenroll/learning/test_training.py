from datetime import date
from random import Random

import numpy as np
import pytest
import torch

from ml import runtime
from ml.deepenroll.cohort import Cohort
from ml.deepenroll.criteria import read_criteria, read_criterion
from ml.deepenroll.encoder import TextEncoder
from ml.deepenroll.entailment.network import Verdict
from ml.deepenroll.learning import adaptation, experiment, metrics
from ml.deepenroll.learning.grades import Grade, Graded, fit_score, priors_of
from ml.deepenroll.learning.lessons import UNLABELLED, Judgement, Lesson
from ml.deepenroll.learning.site import learn_from_site
from ml.deepenroll.learning.training import Labelled, Synthetic, train_matcher
from ml.deepenroll.matcher import Matcher, trained_matcher
from ml.deepenroll.screening import screen
from ml.deepenroll.trial import Trial
from ml.errors import BadInput
from ml.language.notes import read_note
from ml.records import Concept, Days, Fact, Kind, Person

TODAY = date(2026, 3, 2)
ILLNESSES = ["Gout", "Asthma", "Epilepsy", "Psoriasis", "Cirrhosis", "Glaucoma", "Migraine"]
TRIALS = [
    Trial(
        f"{needed}-{barred}", f"{needed} {barred}", f"Inclusion criteria:\n- {needed}\nExclusion criteria:\n- {barred}"
    )
    for needed in ILLNESSES
    for barred in ILLNESSES[:4]
    if needed != barred
]


def grade(patient, trial, relevant=True, eligible=None):
    return Grade(patient, trial, read_criteria(trial), TODAY, relevant, eligible)


@pytest.fixture
def tiny_encoder(tmp_path):
    from transformers import BertConfig, BertModel

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *ILLNESSES, *(name.lower() for name in ILLNESSES)]
    torch.manual_seed(0)
    sizes = {"hidden_size": 24, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 32}
    BertModel(BertConfig(vocab_size=len(words), **sizes)).save_pretrained(tmp_path / "bert")
    (tmp_path / "bert" / "vocab.txt").write_text("\n".join(words))
    return TextEncoder(str(tmp_path / "bert"))


@pytest.mark.slow
def test_a_sites_own_bert_is_adapted_trained_saved_and_loaded(tiny_encoder, tmp_path, monkeypatch):
    pairs = [(name, name.lower()) for name in ILLNESSES]
    monkeypatch.setattr(adaptation, "LEARNING_RATE", 1e-2)
    before = adaptation.partners_found(tiny_encoder, pairs)
    adaptation.adapt(tiny_encoder, 25 * [pairs], Random(0))
    assert adaptation.partners_found(tiny_encoder, pairs) > before + 0.4

    note = read_note("She has gout. She is a baker.", patient="a", written=TODAY)
    cohort = Cohort([Person("a")], note.facts)
    judgement = Judgement("a", read_criterion("inclusion", "Gout"), Verdict.ENTAILMENT, TODAY, ("She has gout.",))
    labelled = Labelled(
        cohort, [judgement], [grade("a", trial, trial.title.startswith("Gout")) for trial in TRIALS[:6]]
    )
    matcher = train_matcher(tiny_encoder, Synthetic(TRIALS[:12], [], [], TODAY, invented=40), labelled, passes=2)
    matcher.save(tmp_path)
    monkeypatch.setattr(runtime, "_checkpoint_folders", [tmp_path])
    saved, loaded = (screen(TRIALS[0], cohort, TODAY, matcher=one) for one in (matcher, Matcher.load()))
    assert loaded.scores == pytest.approx(saved.scores, abs=1e-2)
    assert loaded.attention == pytest.approx(saved.attention, abs=1e-2)


def test_a_checkpoint_of_another_version_is_refused(tmp_path, monkeypatch):
    runtime.save_checkpoint("deepenroll", tmp_path, {"old": torch.zeros(1)}, {})
    monkeypatch.setattr(runtime, "_checkpoint_folders", [tmp_path])
    with pytest.raises(BadInput, match="another version"):
        Matcher.load()


@pytest.mark.slow
def test_the_network_learns_what_the_wording_alone_cannot_tell(monkeypatch):
    monkeypatch.setattr(experiment, "SEEDS", (0, 1))
    monkeypatch.setattr(experiment, "BASELINE_PASSES", 1)
    monkeypatch.setattr(experiment, "PASSES", 10)
    synthetic, encoder = Synthetic(TRIALS, [], [], TODAY, invented=80), trained_matcher().encoder
    taught, held_out = (synthetic.part(held_out=side) for side in (False, True))
    assert not set(taught.trials) & set(held_out.trials)
    table = experiment.experiment(encoder, taught.lessons(encoder), held_out.lessons(encoder))
    f1 = {name: float(figure.split()[0]) for name, figure, _ in table.rows}
    assert f1["Criterion only"] <= 0.5 < 0.65 < f1["DeepEnroll"]


def site(count, verdict_of):
    """Everyone's record says "Tophus", which coordinators take to settle a criterion one way or the other."""
    trial = Trial("T", "Treating gout", "Inclusion criteria:\n- Lumpy tophus trouble")
    people = [Person(str(number)) for number in range(count)]
    facts = [Fact(person.id, Concept(Kind.CONDITION, "Tophus"), start=Days.on(TODAY)) for person in people]
    judgements = [Judgement(person.id, read_criteria(trial)[0], verdict_of(person.id), TODAY) for person in people]
    return Labelled(Cohort(people, facts), judgements, [grade(person.id, trial) for person in people])


@pytest.mark.slow
@pytest.mark.parametrize("is_consistent", [True, False])
def test_what_a_site_teaches_is_kept_only_if_it_holds_for_other_patients(is_consistent):
    from ml.datasets import is_held_out

    def verdict_of(patient):
        return Verdict.ENTAILMENT if is_held_out(patient) and not is_consistent else Verdict.CONTRADICTION

    weights = trained_matcher().network.criterion_head[-1].bias.clone()
    assert learn_from_site(trained_matcher(), site(50, verdict_of)).is_better == is_consistent
    assert torch.equal(trained_matcher().network.criterion_head[-1].bias, weights)


def test_a_few_decisions_are_too_few_to_learn_from():
    with pytest.raises(BadInput, match="Only 3 patients"):
        learn_from_site(trained_matcher(), site(3, lambda patient: Verdict.ENTAILMENT))


def test_each_verdict_weighs_the_same_within_a_criterion():
    verdicts = np.array([[2, 2, 2, 0, UNLABELLED], [1, 1, 1, 1, 1]])
    lesson = Lesson(None, None, verdicts, None, None, None)
    assert lesson.contested == pytest.approx(np.array([[1 / 3, 1 / 3, 1 / 3, 1, 0], [0] * 5]))


def test_no_data_can_make_having_the_condition_lower_a_score():
    has, priors = np.arange(400) % 2, priors_of("both")
    signals = {name: np.zeros(400) for model in priors.values() for name in model} | {"has_condition": has}
    found = Graded([grade("a", TRIALS[0], relevant=not one) for one in has], signals, np.zeros(400))
    assert fit_score(found, priors)["relevant"]["has_condition"] == 0


def test_the_measures_give_what_working_by_hand_gives():
    chances, labels = np.array([[0.9, 0.1], [0.6, 0.4]]), np.array([0, 1])
    assert metrics.micro_f1(chances, labels, np.array([1, 3])) == 0.25
    assert metrics.micro_pr_auc(chances, labels, np.ones(2)) == pytest.approx((1 + 2 / 3) / 2)
    assert metrics.macro_f1(np.array([0, 0, 1]), np.array([0, 1, 1]), [0, 1, 2]) == pytest.approx(4 / 9)
    assert metrics.ndcg_at_10(np.zeros(2), np.array([2, 0])) == pytest.approx(1 / np.log2(3))
