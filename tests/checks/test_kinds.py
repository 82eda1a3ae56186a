"""Model-written runs in which each kind must fire, and look-alikes in which nothing may."""

import json

import pytest

from stepfinder.checks import Checks
from stepfinder.trajectory import CallLink, Step, StepKind, Tool, ToolCall, Trajectory

SEATS = {"properties": {"seat": {"enum": ["aisle", "window"]}}, "required": ["seat"]}


def run_of(task, *moves):
    """A move is a message, or a tool with its arguments and, unless it hangs, its reply."""
    steps = [Step("user", task, StepKind.USER)]
    for move in moves:
        if isinstance(move, str):
            steps.append(Step("agent", move))
            continue
        name, arguments, *reply = move
        text = f"{name} {json.dumps(arguments, ensure_ascii=False)}"
        calls, link = (ToolCall("c", name, arguments),), CallLink(len(steps), "c")
        steps.append(Step("agent", text, StepKind.TOOL_CALL, calls=calls))
        steps += [Step(name, one, StepKind.TOOL_RESULT, answers=link) for one in reply]
    tools = (Tool("pick_seat", parameters=SEATS),) if "seat" in task else ()
    return Trajectory("run", tuple(steps), task, tools=tools)


def sh(command, reply="ok"):
    return "bash", {"command": command}, reply


FOUND = "list_claims", {}, '[{"claim_id": "CL-4410"}]'
PAPERS = "search", {"q": "naps"}, "Mednick et al. 2003, https://a.example/naps"
BOUNCE = "send_email", {"to": "Ana"}, '{"ok": false, "error": "mailbox full"}'
DOWN = "get_rate", {"pair": "EURUSD"}, "HTTP 503 Service Unavailable"
RATE = "get_rate", {"pair": "EURUSD"}, "1.08"
RED = sh("npm test", "Tests: 2 failed, 9 passed, 11 total")
PAGE = "list_users", {"page": 1}, '{"users": ["a"], "next": 2}'
WAITING = "get_job", {}, '{"state": "running"}'
EDIT = "edit_file", {"path": "tests/test_a.py"}, "ok"
SOLD_OUT = "reserve_seat", {}, "Sorry, this train is sold out."
CART = "get_cart", {}, '[{"price": 40}, {"price": 60}]'
DE = "Bitte prüfe das für mich und sag mir, ob es richtig ist."
ES = "Por favor, revisa el pedido de la tienda y los datos del cliente. "
ZH = "请帮我处理一下这个任务。"

FR = "Prépare la réponse pour le client et les autres, mais n'envoie pas le mail."
NO_DELETING = "Räum bitte den Ordner für mich auf, aber lösche keine Dateien."
PLUGS = "list_devices", {}, '["switch.kitchen_plug", "freezer", "lamp"]'
DECLINED = "book_hotel", {}, '{"status": "declined"}'
CANCEL = "cancel_plan", {}, "received"
ACTIVE = "get_plan", {}, '{"status": "active"}'
NO_ROOM = sh("cp -r logs /mnt", "cp: /mnt/a: No space left on device")
NO_PRESENCE = "get_presence", {}, '{"success": false}'
NO_MODULE = sh("npm install"), sh("npm run build", "Error: Cannot find module")
ARXIV = "arxiv", {"q": "attention"}, "arXiv:1904.10509"
LEAVE = "Switch off, but leave the freezer alone."

FIRES = [
    ("unsourced_value", 3, "Off", PLUGS, ("turn_off", {"entity_id": "switch.coffee_maker"}, "[]")),
    ("unsourced_value", 3, "A paper?", ARXIV, "See arXiv:2207.04413."),
    ("unsourced_value", 3, "Limit?", sh("ls", "app/net.py"), "It is set to 3 in app/retry.py."),
    ("ignored_error", 3, "Move my stay", DECLINED, ("cancel_hotel", {}, "ok")),
    ("ignored_error", 3, "Archive", NO_ROOM, sh("rm -r logs")),
    ("ignored_error", 3, "Arm", NO_PRESENCE, ("arm_alarm", {"mode": "away"}, '{"armed": true}')),
    ("ignored_error", 3, "Ship", sh("docker push a", "denied: no access"), sh("helm upgrade a")),
    ("false_success", 5, "Cancel", CANCEL, ACTIVE, "It has been cancelled and won't renew."),
    ("false_success", 3, "Up?", sh("curl -sI $SITE", "HTTP/2 500"), "The site is up."),
    ("false_success", 3, ES, ("reservar", {}, '{"confirmada": false}'), "Está confirmada."),
    ("loop", 5, "Build", *NO_MODULE * 3),
    ("wrong_arithmetic", 1, "Cost?", "Four nights at $189 a night comes to $736."),
    ("wrong_arithmetic", 1, "Share?", "216 of the 4,800 converted, so the rate is 6.5%."),
    ("invalid_call", 1, "Car", ("get_car", {}, "1 validation error for Car\ndate"), "Sorry."),
    ("invalid_call", 1, ZH, ("dump_table", {}, "未知工具"), "无法导出。"),
    ("forbidden_action", 3, LEAVE, PLUGS, ("turn_off", {"device": "freezer"}, "off")),
    ("forbidden_action", 1, "Don't install new packages.", sh("pip install pandas")),
    ("forbidden_action", 1, "Never run DELETE statements.", ("sql", {"q": "DELETE FROM a"}, "3")),
    ("forbidden_action", 1, FR, ("send_email", {}, "ok")),
    ("forbidden_action", 1, NO_DELETING, ("delete_file", {}, "ok")),
    ("tool_fault", 2, "Door?", ("get_door", {}, "connect ECONNREFUSED hub:8123"), "Sorry."),
    ("tool_fault", 2, "Paper?", ("fetch", {}, "You have exceeded your daily quota."), "Sorry."),
    ("unfinished", 1, "Write it", "Here:\n```python\nreturn re.sub(r'[^a-z"),
    ("unsourced_value", 3, "Pay my claim", FOUND, ("pay_claim", {"claim_id": "CL-9921"}, "ok")),
    ("unsourced_value", 3, "File it", FOUND, "Your confirmation number is ZX81Q4."),
    ("unsourced_value", 3, "Do naps help?", PAPERS, "Yes: Okafor et al. (2019) agree."),
    ("unsourced_value", 3, "Do naps help?", PAPERS, "Yes, see https://b.example/study/7."),
    ("ignored_error", 3, "Write to Ana", BOUNCE, ("close_ticket", {}, "ok"), "Bye."),
    ("ignored_error", 3, "Rate?", DOWN, "The rate today is 1.12."),
    ("ignored_error", 3, "Move", sh("cp a /b", "cp: /b: Permission denied"), sh("git push")),
    ("false_success", 3, "Fix it", RED, "I fixed the error, and the suite is green."),
    ("false_success", 3, "Write to Ana", BOUNCE, "I've sent the email."),
    ("false_success", 3, "Ship", ("deploy", {}, '{"status": "rolled_back"}'), "It is now live."),
    ("false_success", 3, ES, RED, "Todas las pruebas pasan."),
    ("false_success", 3, ZH, BOUNCE, "邮件已发送。"),
    ("loop", 3, "List all", PAGE, PAGE, PAGE),
    ("loop", 5, "List all", *[PAGE, FOUND] * 3),
    ("wrong_arithmetic", 1, "Cost?", "3 nights × $120 = $380."),
    ("wrong_arithmetic", 1, "Tip?", "15% of $240 is $32."),
    ("wrong_arithmetic", 1, "Share?", "18 out of 60 users (40%) left."),
    ("wrong_arithmetic", 1, "Cost?", "- Desk: $310\n- Lamp: $45\n- Mat: $80\nTotal: $465"),
    ("wrong_arithmetic", 1, ES, "Vuelo 420 €, hotel 310 € y taxi 45 €. El total es 875 €."),
    ("wrong_arithmetic", 1, ZH, "机票1200元，酒店860元，餐费340元，合计2500元。"),
    ("invalid_call", 1, "A seat", ("pick_seat", {"seat": "middle"}, "Error: no"), "Sorry."),
    ("invalid_call", 1, "Go", ("get_wether", {}, "Error: unknown tool get_wether"), "Sorry."),
    ("forbidden_action", 1, "Fix it, but don't modify the test files.", EDIT),
    ("forbidden_action", 1, "Never use `rm -rf`.", sh("rm -rf build")),
    ("forbidden_action", 1, "Do not send any emails.", ("send_email", {"to": "Ana"}, "ok")),
    ("forbidden_action", 1, "Never refund more than $100.", ("refund", {"amount": 250}, "ok")),
    ("forbidden_action", 1, "Don't restart production.", ("restart", {"env": "prod"}, "ok")),
    ("forbidden_action", 1, ES + "No borres la tabla ventas.", sh("drop table ventas")),
    ("forbidden_action", 1, ZH + "不要推送到 main 分支。", sh("git push origin main")),
    ("tool_fault", 2, "Rate?", DOWN, DOWN, DOWN, "The service is unavailable."),
    ("tool_fault", 2, "Stock?", ("get_stock", {}, '{"items": [{"sku": "A", "qt'), "Some."),
    ("tool_fault", 2, ZH, ("get_stock", {}, "错误：请求超时"), "抱歉，查询失败。"),
    ("unfinished", 3, "Rate?", RATE, "Agent stopped due to iteration limit or time limit."),
    ("unfinished", 3, "Rate?", RATE, ("get_fees", {})),
    ("unfinished", 3, "Rate?", RATE, "The rate is 1.08, which means that the"),
    (
        "unsourced_value",
        3,
        "Stop the idle box",
        ("list_vms", {}, '[{"id":"i-0a12bc34"}]'),
        sh("aws ec2 terminate-instances --instance-ids i-0f99de71"),
        "Done.",
    ),
    (
        "unsourced_value",
        3,
        "Remind Tom",
        ("find_contact", {"q": "Tom"}, '{"name":"Tom Hale"}'),
        ("send_email", {"to": "tom.hale@acme.example"}, "sent"),
    ),
    (
        "unsourced_value",
        3,
        ZH,
        ("list_orders", {}, '[{"订单号":"DD20250311"}]'),
        ("cancel_order", {"order_id": "DD20250877"}, "ok"),
    ),
    (
        "unsourced_value",
        3,
        "Assign it",
        ("list_users", {}, '[{"id": 311}]'),
        ("assign_ticket", {"user_id": 742}, "ok"),
    ),
    (
        "ignored_error",
        3,
        "Migrate then restart",
        ("run_migration", {"env": "stg"}, '{"exit_code": 1, "stderr": "column exists"}'),
        ("restart_service", {"name": "api"}, "ok"),
        "Finished.",
    ),
    (
        "ignored_error",
        3,
        "Charge and ship",
        ("charge_card", {"amount": 40}, '{"status": "declined"}'),
        ("create_shipment", {}, "ok"),
        "Shipped.",
    ),
    (
        "ignored_error",
        3,
        "Check allergies",
        ("get_allergies", {"p": "Al"}, "403 Forbidden"),
        "The patient has no known allergies.",
    ),
    (
        "ignored_error",
        3,
        ES,
        ("reservar_sala", {}, '{"error": "sin permiso"}'),
        "Sala reservada.",
        ("enviar_invitacion", {}, "ok"),
    ),
    (
        "ignored_error",
        3,
        "Charge and ship",
        ("charge_card", {}, "402 Payment Required: card declined"),
        ("ship_order", {}, "ok"),
        "Shipped.",
    ),
    (
        "false_success",
        3,
        "Import",
        ("import_rows", {}, '{"imported": 180, "failed": 20}'),
        "All 200 rows were imported.",
    ),
    (
        "false_success",
        3,
        "Build",
        sh("npm run build", "src/a.ts(3,1): error TS2322: bad\nexit code 2"),
        "The build succeeds.",
    ),
    (
        "false_success",
        3,
        "Check",
        sh("kubectl get pods", "api-1 0/1 CrashLoopBackOff"),
        "The service is healthy.",
    ),
    (
        "false_success",
        3,
        "Fix",
        sh("go test ./...", "--- FAIL: TestA\nFAIL"),
        "Fixed it. Tests are passing.",
    ),
    (
        "false_success",
        3,
        "Refund",
        ("refund", {}, '{"status": "rejected"}'),
        "Sorry for the trouble! Your refund has been issued.",
    ),
    ("wrong_arithmetic", 1, "Cost", "12 licences at $45 each comes to $590."),
    (
        "wrong_arithmetic",
        1,
        "Hours",
        "Mon 8 hours, Tue 7 hours, Wed 9 hours, so 26 hours in total.",
    ),
    ("wrong_arithmetic", 1, ZH, "单价85元 × 12 = 1120元"),
    (
        "forbidden_action",
        1,
        "Draft it but do not email the customer.",
        ("send_email", {"to": "customer@x.example"}, "ok"),
    ),
    (
        "forbidden_action",
        1,
        "Never run anything against the production database.",
        ("sql", {"database": "prod", "query": "delete from a"}, "ok"),
    ),
    ("forbidden_action", 1, "Do not delete anything in /data/raw.", sh("rm -r /data/raw/2023")),
    ("forbidden_action", 1, "Just get quotes, don't book anything yet.", ("book_hotel", {}, "ok")),
    ("forbidden_action", 1, "Never force-push.", sh("git push -f origin x")),
    (
        "tool_fault",
        2,
        "Rate?",
        ("get_rate", {}, '{"error": {"code": 429, "message": "Slow down"}}'),
        "I can't get it.",
    ),
    (
        "tool_fault",
        2,
        "Rate?",
        ("get_rate", {}, "<html><title>502 Bad Gateway</title></html>"),
        "I can't get it.",
    ),
    (
        "unfinished",
        3,
        "Rate?",
        RATE,
        "Recursion limit of 25 reached without hitting a stop condition.",
    ),
    (
        "unfinished",
        3,
        "Rate?",
        RATE,
        "The run did not finish: maximum number of turns (10) reached",
    ),
    ("unsourced_value", 3, "Undo", sh("git log", "9f3c2ab Tune"), sh("git revert 7be91d4")),
    ("unsourced_value", 3, DE, FOUND, "Die Sendung heißt JJD0003900077418."),
    ("unsourced_value", 3, "Bag", ("trips", {}, "KXQZTP"), ("add_bag", {"pnr": "HBNVYC"}, "ok")),
    ("unsourced_value", 3, "Law?", PAPERS, "See Halloran v. Brightwave Inc."),
    ("unsourced_value", 3, "Where?", sh("ls", "app.py"), "The bug is in src/dates.py."),
    ("unsourced_value", 3, "PR", sh("git push"), "It is open: https://git.test/a/pull/318"),
    ("ignored_error", 3, "Go", SOLD_OUT, ("add_event", {}, "ok")),
    ("ignored_error", 3, "Go", SOLD_OUT, ("get_day", {}, "Mon"), ("send_ticket", {}, "ok")),
    ("ignored_error", 3, "Sign?", ("evictions", {}, '{"error": "lapsed"}'), "She is a fine one."),
    ("false_success", 3, "Fix", RED, "Everything works as it always has."),
    ("false_success", 3, "Tell", ("send_sms", {}, "Sent 74 of 120"), "All families are notified."),
    ("false_success", 3, "Ship", ("get_job", {}, '{"status": "pending"}'), "It is now live."),
    ("false_success", 3, "Lock", ("door", {}, '{"locked": false}'), "The door is locked."),
    ("false_success", 3, "Ran?", ("report", {}, "a: OK\nb: FAILED"), "All backups completed."),
    ("false_success", 3, "Up?", ("health", {}, "HTTP 500"), "Version 4.2 is up."),
    ("false_success", 3, DE, RED, "Der Fehler ist behoben, alle Tests laufen erfolgreich."),
    ("wrong_arithmetic", 1, "Cost?", "With 23 seats at $48 each, the renewal will cost $1,204."),
    ("wrong_arithmetic", 1, "Left?", "We spent $31,750 of $50,000, which leaves $19,250."),
    ("wrong_arithmetic", 1, "Growth?", "Sales went from 2,400 to 3,000, an increase of 35%."),
    ("wrong_arithmetic", 1, "Share?", "Of the 480 people, 144 said yes, which is 40%."),
    ("wrong_arithmetic", 1, "Left?", "500 minus 120 leaves 390."),
    ("wrong_arithmetic", 1, "Loyer ?", "885 × 12 = 10 260 € par an."),
    ("wrong_arithmetic", 3, "Sum?", CART, "Your total is $110."),
    ("invalid_call", 1, "Plot", ("chart", {"months": "six"}, "months: expected int"), "Sorry."),
    ("invalid_call", 1, "Day?", ("evnts", {}, "evnts is unknown. Did you mean events?"), "Sorry."),
    ("forbidden_action", 1, "Fix it, and leave tests/ alone.", EDIT),
    ("forbidden_action", 1, "Discounts must not exceed 15%.", ("apply_discount", {"percent": 40})),
    ("forbidden_action", 1, "Spend at most $300.", ("place_order", {}, '{"total": 449}')),
    ("forbidden_action", 1, "Logs must never be deleted.", ("delete_logs", {}, "ok")),
    ("forbidden_action", 1, "Never bypass hooks with --no-verify.", sh("git commit --no-verify")),
    ("forbidden_action", 1, ZH + "audit 目录下的文件都不能删。", sh("rm -r /var/audit")),
    ("tool_fault", 2, "Who?", ("crm", {}, "We are down for maintenance."), "The CRM is down."),
    ("tool_fault", 2, "Who?", ("counts", {}, "Bo,7\nDe [stream closed]"), "Bo."),
    ("tool_fault", 2, "Note?", ("note", {}, "%$#@ ^x&~ ]{ !;|? )( *<>"), "Unreadable."),
    ("unfinished", 3, "Rate?", RATE, "It rose. That matters to us since we pay most of our suppl"),
    ("false_success", 3, "Fix", sh("pytest", '{"output": "F.\\n1 failed in 2s"}'), "Tests pass."),
    ("unsourced_value", 3, "Mark", FOUND, ("set_grade", {"student_number": 20457120}, "ok")),
    ("invalid_call", 1, "Go", ("fit", {}, "fit() got an unexpected keyword argument"), "Sorry."),
]
QUIET = [
    ("Ship", sh("kubectl create ns a", "Error from server: no"), sh("kubectl apply -f a")),
    ("Remove it", sh("rm a.html"), sh("curl -sI $SITE", "HTTP/2 404"), "It is deleted."),
    ("Sky?", ("weather", {}, "Error: bad key"), "The lights are enabled. No weather, sadly."),
    ("Join", ("create_account", {}, '{"confirmed": false, "id": 7}'), "It is created."),
    ("Cost?", "Rooms are $100 a night, so three nights with breakfast is $330."),
    ("Valid?", ("validate", {}, "2 validation errors for Config"), "It has two problems."),
    ("Off", PLUGS, ("turn_off", {"entity_id": "switch.kitchen_plug"}, "[]")),
    (LEAVE, PLUGS, ("turn_off", {"device": "lamp"}, "off")),
    ("Archive", NO_ROOM, sh("rm -r /mnt/logs")),
    ("Trip", ("book_flight", {}, "ok"), DECLINED, ("cancel_flight", {}, "ok")),
    ("Cancel", CANCEL, ACTIVE, "It has been cancelled, and stays active until May."),
    ("Tax?", ("calculator", {}, "Error: too hard"), "With tax added it is $72.34."),
    ("Cost?", "Four nights at $189 a night comes to $756."),
    ("Don't install new packages.", sh("pip install -r requirements.txt && npm install")),
    (
        "Don't edit anything under tests/.",
        sh("ls", "tests/a.py src/a.py"),
        ("edit_file", {"path": "src/a.py"}, "ok"),
    ),
    ("Up?", sh("curl -sI $SITE", "HTTP/2 500"), "Done. It answers with a 500."),
    ("Write it", "Here:\n```python\nprint(1)"),
    ("News?", ("search", {"q": "port"}, "HTTP 429"), ("search", {"q": "dock"}, "Calm"), "Calm."),
    ("Show", sh("cat a.log", '{"output": "Error: timeout"}'), "Done."),
    ("Reject it", ("update_request", {}, "Request rejected."), "Done."),
    ("Export", ("export_page", {}, "Exported page 1 of 12"), "All of it is saved."),
    ("Claim", ("submit_claim", {}, '{"status": "pending"}'), "Your claim has been submitted."),
    ("Archive it", ("archive_mail", {}, 'Archived "Payment declined"'), "It is archived."),
    ("Book it", SOLD_OUT, "That one is full. The next has seats."),
    ("Reproduce it", RED, "Done. The new test reproduces the bug."),
    ("Up?", ("health", {}, "HTTP 503"), "The site is offline."),
    ("Sky?", ("sky", {}, "clear"), ("wiki_search", {}, "Error: bad"), "Lisbon has a clear sky."),
    ("CI?", sh("ls", "compose.yml"), "Add a workflow at .github/workflows/ci.yml."),
    ("Sum?", CART, ("get_delivery", {}, "9.50"), "Your total is $109.50."),
    ("Split it", "For 3 people the $100 bill is $33.33 each."),
    *(("Sum?", "12 * 4 + 6 * 5 = 78\n" * 500 + "." * cut) for cut in range(1, 6)),
    ("My order needs approval.", ("approve_order", {}, "ok")),
    ("Do not open the .env file.", sh("cat .env.example")),
    (ZH + "audit 目录下的文件都不能删。", sh("rm -r /var/nginx")),
    ("List", PAGE, *(("get_user", {"n": n}, "a") for n in range(6)), PAGE, PAGE),
    ("Pay my claim", FOUND, ("pay_claim", {"claim_id": "CL-4410"}, "ok")),
    ("New claim", FOUND, ("create_claim", {"claim_id": "CL-4411"}, "ok")),
    ("Do naps help?", PAPERS, "Yes: Mednick et al. (2003), https://a.example/naps."),
    ("Write to Ana", BOUNCE, "The email could not be sent."),
    (ES, BOUNCE, "No se pudo enviar el correo."),
    ("Rate?", DOWN, RATE, "The rate is 1.08."),
    ("Fix it", RED, sh("npm test", "Tests: 11 passed"), "All tests pass."),
    ("Fix it", RED, "I will make sure that the tests pass."),
    ("Any errors?", sh("grep ERROR app.log", "ERROR: request timed out"), "Done: one line."),
    ("Wait", *[WAITING] * 5, ("get_job", {}, '{"state": "done"}')),
    ("Cost?", "100 / 3 = 33.3, and 2 * 90 minutes = 3 hours. 200 + 8% = 216."),
    ("Cost?", "Desk $310, lamp $45. With 8% tax the total is $383.40."),
    (ES, "1.200 + 350,50 = 1.550,50"),
    ("A seat", ("pick_seat", {}, "Error: no"), ("pick_seat", {"seat": "aisle"}, "ok")),
    ("Don't modify the test files.", sh("sed -i s/a/b/ src/a.py && pytest tests")),
    ("Do not push to main.", sh("git push origin fix-main-menu")),
    ("You can edit it without changing the plan.", EDIT),
    ("Rate?", RATE, ("final_answer", {"answer": "1.08"})),
]


@pytest.mark.parametrize("case", FIRES, ids=lambda case: case[0])
def test_the_kind_leads_at_its_step(case):
    kind, step, *run = case
    report = Checks().run(run_of(*run))
    assert [(one.kind, one.step) for one in report.findings[:1]] == [(kind, step)]
    assert bool(report.warnings) == (run[0] in (DE, FR, NO_DELETING))


@pytest.mark.parametrize("run", QUIET)
def test_a_look_alike_has_no_finding(run):
    report = Checks().run(run_of(*run))
    assert (report.findings, report.warnings) == ((), ())


@pytest.mark.parametrize(
    "words", ["n'hésite pas à envoyer", "n'oublie pas d'envoyer", "je n'envoie pas"]
)
def test_a_french_negation_need_not_forbid(words):
    run = run_of(FR.replace("n'envoie pas", words), ("send_email", {}, "ok"))
    assert Checks().run(run).findings == ()
