import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.special import softmax

import stepfinder
from stepfinder import Attributor, Step, StepFinderError, Trajectory
from stepfinder.attribution.model import UNFAMILIAR_WARNING
from stepfinder.attribution.saved_model import BUNDLED_DIR, load_model
from stepfinder.data.corpora import load_corpus
from stepfinder.errors import ModelError
from stepfinder.experiments.testing import seen_logs
from stepfinder.features.encoders import EncoderConfig
from stepfinder.features.encoders.checkpoint import Checkpoint
from tests.factories import run, simulated, write_corpus

EXAMPLE = Path(__file__).parents[2] / "examples/failed_run.json"
FORMAT_1 = Path(__file__).parent / "format_1"
HEAVY = {"torch", "lightning", "hydra", "transformers", "scipy", "matplotlib", "wandb", "optuna"}


@pytest.fixture(scope="module")
def bundled():
    return Attributor.from_pretrained()


@pytest.fixture
def copy(small_model, tmp_path):
    return shutil.copytree(small_model, tmp_path / "model")


def edit_config(folder, change):
    config = json.loads((folder / "config.json").read_text())
    change(config)
    (folder / "config.json").write_text(json.dumps(config))


def modules_loaded_by(code):
    report = "import sys; print(*sys.modules, file=sys.stderr)"
    command = [sys.executable, "-c", f"import atexit; atexit.register(exec, {report!r}); {code}"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return set(done.stderr.splitlines()[-1].split())


def test_a_path_a_trajectory_and_messages_give_the_same_result(bundled):
    runs, record = stepfinder.read(EXAMPLE), json.loads(EXAMPLE.read_text())
    messages = record["messages"] if isinstance(record, dict) else record
    forms = [EXAMPLE, str(EXAMPLE), runs[0], runs, messages, iter(messages)]
    assert len({bundled.attribute(form).probabilities for form in forms}) == 1


def test_the_result_is_consistent(bundled):
    result = bundled.attribute(EXAMPLE, top=5)
    ranking = np.argsort(result.probabilities)[::-1][:5].tolist()
    assert [candidate.step for candidate in result.candidates] == ranking
    assert result.agent == result.trajectory.steps[result.step].agent
    assert sum(result.blame.values()) == pytest.approx(1)
    scores = np.sum(list(result.parts.values()), axis=0)
    np.testing.assert_allclose(softmax(scores), result.probabilities, atol=1e-9)
    assert result.candidates[0].reasons


@pytest.mark.parametrize("contents", [[""], ["only"], ["", " "], ["\ud800", "x" * 200_000]])
def test_the_oddest_runs_get_probabilities(bundled, contents):
    result = bundled.attribute(Trajectory("odd", tuple(Step("", text) for text in contents)))
    assert sum(result.probabilities) == pytest.approx(1)


@pytest.mark.parametrize("bad", [[], [1, 2], simulated(2), "no/such/file.json"], ids=range(4))
def test_what_is_not_one_run_is_refused(bundled, bad):
    with pytest.raises(StepFinderError):
        bundled.attribute(bad)


def test_coverage_is_claimed_only_for_a_familiar_log(small_model):
    attributor = Attributor.from_pretrained(small_model)
    familiar = attributor.attribute(simulated(40)[0])
    assert (familiar.conformal_set.coverage, familiar.warnings) == (0.8, ())
    foreign = attributor.attribute([{"role": "assistant", "content": "Bonjour"}] * 3)
    assert (foreign.conformal_set, foreign.warnings) == (None, (UNFAMILIAR_WARNING,))


def test_the_bundled_model_is_small_and_has_a_card():
    assert sum(file.stat().st_size for file in BUNDLED_DIR.iterdir()) < 5_000_000
    assert "build_bundled_model" in (BUNDLED_DIR / "README.md").read_text()


def test_the_bundled_model_knows_every_public_question(real_data):
    names = ["who_and_when_alg", "who_and_when_hc", "promas", "tau"]
    logs = [log for name in names for log in load_corpus(name)]
    assert seen_logs(load_model("bundled"), [*logs, *simulated(5)]) == logs


def test_saving_over_a_model_replaces_it_whole(bundled, copy):
    (copy / "notes.txt").write_text("mine")
    bundled.save_pretrained(copy)
    assert sorted(file.suffix for file in copy.iterdir()) == [".json", ".safetensors", ".txt"]
    assert Attributor.from_pretrained(copy).attribute(EXAMPLE) == bundled.attribute(EXAMPLE)


def test_another_programs_config_is_not_overwritten(bundled, tmp_path):
    (tmp_path / "config.json").write_text("{}")
    with pytest.raises(ModelError, match="another folder"):
        bundled.save_pretrained(tmp_path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["{}"]


def test_a_model_of_format_1_gives_the_scores_that_it_gave():
    """This folder is never regenerated: it stands for what users have stored."""
    result = Attributor.from_pretrained(FORMAT_1).attribute(FORMAT_1 / "log.json")
    expected = json.loads((FORMAT_1 / "probabilities.json").read_text())
    np.testing.assert_allclose(result.probabilities, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda config: config.update(format_version=3), "Upgrade StepFinder"),
        (lambda config: config["linear"].update(format_version=2), "Upgrade StepFinder"),
        (lambda config: config.update(weights="../other.safetensors"), "missing"),
        (lambda config: config.pop("calibration"), "damaged"),
        (lambda config: config["network"].update(members=9), "damaged"),
        (lambda config: config["network"].update(members=0), "damaged"),
        (lambda config: config["network"].update(weight="nan"), "damaged"),
        (lambda config: config["network"]["network"].update(temporal="os.system"), "damaged"),
        (lambda config: config["network"]["network"].update(temporal="linear"), "damaged"),
        (lambda config: config["network"]["encoder"].update(_target_="os.system"), "damaged"),
    ],
)
def test_a_newer_or_damaged_config_is_refused(copy, change, message):
    edit_config(copy, change)
    with pytest.raises(ModelError, match=message):
        Attributor.from_pretrained(copy)


@pytest.mark.parametrize("pattern", ["*.safetensors", "config.json"])
def test_a_cut_off_file_is_refused(copy, pattern):
    (file,) = copy.glob(pattern)
    file.write_bytes(file.read_bytes()[:-300])
    with pytest.raises(ModelError, match="damaged"):
        Attributor.from_pretrained(copy)


def test_one_flipped_bit_in_the_weights_is_noticed(copy):
    (file,) = copy.glob("*.safetensors")
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.write_bytes(content)
    with pytest.raises(ModelError, match="checksum"):
        Attributor.from_pretrained(copy)


def test_an_encoder_that_changed_is_noticed(copy):
    minilm = {"kind": "token_table", "name": "sentence-transformers/all-MiniLM-L6-v2"}
    edit_config(copy, lambda config: config["network"]["encoder"].update(minilm))
    with pytest.raises(ModelError, match="does not give the vectors"):
        Attributor.from_pretrained(copy).attribute(EXAMPLE)


def test_code_in_an_encoders_folder_is_never_run(copy, tmp_path):
    encoder, marker = tmp_path / "encoder", tmp_path / "ran"
    encoder.mkdir()
    shutil.copy(Checkpoint.open(EncoderConfig()).folder / "tokenizer.json", encoder)
    (encoder / "own.py").write_text(f"open({str(marker)!r}, 'w')")
    auto_map = {"AutoConfig": "own.Config", "AutoModel": "own.Model"}
    (encoder / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": auto_map}))
    own = {"kind": "transformer", "name": str(encoder)}
    edit_config(copy, lambda config: config["network"]["encoder"].update(own))
    with pytest.raises(StepFinderError, match="custom code"):
        Attributor.from_pretrained(copy).attribute(EXAMPLE)
    assert not marker.exists()


@pytest.mark.parametrize(
    "arguments", [["--help"], ["train", "--help"], ["attribute", str(EXAMPLE)]], ids=str
)
def test_help_and_attribute_load_nothing_heavy(arguments):
    code = f"from stepfinder.cli.main import main; raise SystemExit(main({arguments!r}))"
    assert not HEAVY & modules_loaded_by(code)


def test_a_users_model_on_minilm_needs_no_torch_either(tmp_path):
    logs = write_corpus(tmp_path / "logs", simulated(2))
    run("train", tmp_path, f"data.train={logs}", "model=paper", "trainer.max_epochs=1")
    attribute = f"Attributor.from_pretrained({str(tmp_path)!r}).attribute({str(EXAMPLE)!r})"
    assert not HEAVY & modules_loaded_by(f"from stepfinder import Attributor; {attribute}")
