import json
import random
from dataclasses import replace
from urllib.parse import quote

import pytest

from stepfinder import Step, StepKind, ToolCall, Trajectory, redact
from stepfinder.trajectory import PLACEHOLDER, agent_key
from tests.redaction.planted import CARD, EMAIL, PASSWORD, PHONE, TOKENS, noise, private_key

OPAQUE = noise(32, letters="0123456789abcdef")
MARKED = [
    *((PASSWORD, form) for form in (
        "password: @@", "DB_PASSWORD=@@ ./run", "PGPASSWORD='@@' psql", '{"newPassword": "@@"}',
        "{'pwd': '@@'}", "my password is @@.", "login --password @@ --fast", "**Password:** @@",
        "postgres://app:@@@db.internal.net:5432/x", "curl -s -u bob:@@ host",
        "mysql -u root -p@@ db", 'echo "root:@@" | chpasswd', "openssl rsa -passin pass:@@ -in k",
        "sshpass -p '@@' ssh host", "<password>@@</password>", "Server=x;Password=@@;Port=1",
        '{"name": "DB_PASS", "value": "@@"}', "/login?user=a&password=@@&next=1", "密码：@@",
        "Password for admin: @@", "The password of the database is @@.", "| password | @@ |",
        "New password:\n  @@", "CREATE USER a IDENTIFIED BY '@@';", "get(url, auth=('bob', '@@'))",
    )),
    *((OPAQUE, form) for form in (
        "Authorization: Bearer @@", "-H 'Authorization: Basic @@'", "X-Api-Key: @@", "?key=@@&q=1",
        'os.environ["SERP_KEY"] = "@@"', "aws_secret_access_key = @@", '"access_token":"@@"',
        "The API key is @@", "API key: @@", "wandb login @@", 'getenv("API_KEY", "@@")',
    )),
    *((noise(32), form) for form in (
        "Here is the key: @@.", '{"key": "@@"}', "Authorization: ApiKey @@", "with token @@ now",
        "Invalid API key provided: @@", "aws configure set aws_secret_access_key @@",
    )),
    ("hunter22", "with password @@ please"),
    ("hunter_two", "DB_PASSWORD=@@ ./run"),
    ("swordfish", "password: @@\nuser: bob"),
    ("correct horse battery", 'passphrase = "@@"'),
    ("4155550132", "phone: @@"),
    ("020 7946 0958", "My phone number is @@."),
    ("06 12 34 56 78", '"mobile": "@@"'),
    ("415 555 0132", "Call @@ today"),
    ("4155550132", "my number is @@"),
    ("+1-555-0123", "on @@."),
    ("4532 1234 5678 9012", "My card is @@, 12/29."),
    ("4111111111111112", '"card_number": "@@"'),
]  # fmt: skip
SHAPED = [*TOKENS, private_key(), EMAIL, PHONE, CARD, CARD.replace(" ", ""), "(415) 555-0132"]


def masked(text):
    return PLACEHOLDER.sub("@@", redact(text))


@pytest.mark.parametrize("secret", SHAPED, ids=range(len(SHAPED)))
@pytest.mark.parametrize("form", ["@@", "Use @@.", "a\n@@\nb", 'f("@@")', "x=@@&y=1", "是@@。"])
def test_a_secret_goes_whole_and_alone_however_deep_it_is_escaped(secret, form):
    text = form.replace("@@", secret)
    for _ in range(3):
        assert masked(text) == form
        assert PLACEHOLDER.findall(redact(text)) == [redact(secret)]
        text, form = (json.dumps(one, ensure_ascii=False) for one in (text, form))


@pytest.mark.parametrize(("secret", "form"), MARKED, ids=[form for _, form in MARKED])
def test_a_value_is_known_by_what_stands_before_it(secret, form):
    text = form.replace("@@", secret, 1)
    for _ in range(3):
        assert masked(text) == form
        assert redact(redact(text)) == redact(text)
        text, form = (json.dumps(one, ensure_ascii=False) for one in (text, form))


@pytest.mark.parametrize(
    "text",
    [
        "order 112-1234567-1234567, #W2378156, ORD-415-555-0132, credit_card_4421486",
        '{"order_id": "4242424242424242", "at": 1716239022123, "total": 4155550132}',
        "2024-05-15 15:00:00 +0100, 192.168.100.1000, v10.200.3000",
        "+1234567.89, 0.4242424242424242, +4930901",
        f"commit {noise(40, letters='0123456789abcdef')} 123e4567-e89b-42d3-a456-426614174000",
        "max_tokens=4096, token: str, next_page_token=CAoQAA12, key=value, sort_key: created_at_1",
        'password = getpass("Password: ")\nconnect(password=password, token=args.token)',
        'PASSWORD=$DB_PASSWORD api_key="<your key>" password: ******** PWD=/app',
        "The password is incorrect. Password: must be longer. Bearer authentication failed.",
        f"KeyError: TestHttp2ConnectionPoolManager, cache key {OPAQUE}, page token {noise(32)}",
        f"the secret in commit {OPAQUE}; call_{noise(24)}; the password for it is unknown",
        "git@github.com:a/b.git icon@2x.png lodash@4.17.21 root@host:~# http://localhost:8080/a@b",
        "task-management-for-teams-2024 sk-learn-compatible-estimator mysql -u root -p db",
    ],
)
def test_ordinary_text_is_kept(text):
    assert redact(text) == text


def test_a_key_that_is_cut_short_or_in_a_url():
    assert masked(private_key().rpartition("\n")[0] + "\n[cut]") == "@@\n[cut]"
    assert masked(quote(f"to={EMAIL}&k={TOKENS[0]}")) == "to%3D@@%26k%3D@@"


def test_json_stays_json():
    assert json.loads(masked('{"phone": 4155550132, "n": 1}')) == {"phone": "@@", "n": 1}


def test_equal_values_get_equal_placeholders_which_depend_on_the_key(monkeypatch):
    assert redact(EMAIL) == redact(EMAIL.upper()) != redact("x" + EMAIL)
    assert redact("+1 415 555 0132") == redact("415-555-0132") != redact("415-555-0133")
    assert redact(CARD) == redact(CARD.replace(" ", "-"))
    kept = redact(EMAIL)
    monkeypatch.setenv("STEPFINDER_REDACT_KEY", "shared by the shards")
    assert redact(EMAIL) != kept


def test_a_cache_that_cannot_be_written_costs_only_stability(monkeypatch, tmp_path, capsys):
    (tmp_path / "file").touch()
    monkeypatch.setenv("STEPFINDER_CACHE", str(tmp_path / "file"))
    assert masked(EMAIL) == "@@"
    assert "Set STEPFINDER_REDACT_KEY" in capsys.readouterr().err


def test_a_password_named_once_goes_from_the_whole_run():
    call = ToolCall("1", "login", {"password": PASSWORD, "source": f"x({PASSWORD})", "cvv": 123})
    steps = Step("user", f"Try {PASSWORD}!"), Step("a", "", StepKind.TOOL_CALL, calls=(call,))
    run = redact(Trajectory("run", steps))
    arguments = run.steps[1].calls[0].arguments
    assert all(map(PLACEHOLDER.fullmatch, (arguments["password"], arguments["cvv"])))
    assert run.steps[0].content == f"Try {arguments['password']}!"
    assert arguments["source"] == f"x({arguments['password']})"


def test_a_user_name_that_gives_an_address_away_goes_too():
    assert masked(f"{EMAIL} is mia_li, not mia_lin") == "@@ is @@, not mia_lin"
    assert masked(EMAIL.replace("mia.li", "support") + " is support") == "@@ is support"


def test_a_run_keeps_its_fingerprint_until_it_is_edited():
    run = Trajectory("run", (Step(f"Clerk {EMAIL}", "a"), Step(f"Clerk x{EMAIL}", PHONE)))
    hidden = redact(run)
    assert len({agent_key(step.agent) for step in hidden.steps}) == 2
    assert hidden.fingerprint() == redact(hidden).fingerprint() == run.fingerprint()
    assert replace(hidden, steps=hidden.steps[:1]).fingerprint() != run.fingerprint()


def test_no_secret_survives_any_company():
    rng = random.Random(0)
    pieces = [*SHAPED, *(form.replace("@@", one, 1) for one, form in MARKED), "12", "a", "token:"]
    for _ in range(300):
        text = redact(rng.choice([" ", "\n", ", "]).join(rng.sample(pieces, 5)))
        assert [one for one in (*SHAPED, PASSWORD, OPAQUE) if one in text] == []
