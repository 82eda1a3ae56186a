"""Whether a tool's reply says that the call failed, and which line shows it.

It goes by the log's flag, exit codes, HTTP statuses, JSON fields and the set forms in which
programs report errors. A file, page or search hit that merely holds "error" has not failed.
"""

import json
import re
from dataclasses import dataclass
from enum import Enum, auto

from stepfinder.checks.effects import argument_values, changes_something, command_of, name_words
from stepfinder.checks.lazy_pattern import Pattern
from stepfinder.checks.quotes import line_at, opening
from stepfinder.trajectory import Step, StepKind, ToolCall, Trajectory

# A reply reports on itself at its start or its end.
_EDGE = 1200
_SHORT = 400


class Trouble(Enum):
    OUTAGE = auto()
    """The tool was down, too slow or throttled."""
    BAD_CALL = auto()
    """The tool is unknown, or would not take the arguments."""
    ERROR = auto()
    """The call failed in any other way."""
    BAD_NEWS = auto()
    """The call ran, and reports that something else failed: tests, a job, part of a batch."""


@dataclass(frozen=True, slots=True)
class Failure:
    trouble: Trouble
    quote: str
    """The reply's own words for it. Empty only if the reply is."""


_FAILED_STATE = (
    r"error|errored|fail|failed|failure|time[d_ ]*out|denied|rejected|declined|refused|aborted"
    r"|unavailable|unauthori[sz]ed|forbidden|throttled|rate[_ ]limited|not[_ ]found|invalid|bounced"
    r"|conflict|blocked|unhealthy|crashed|rolled[_ ]back|partial|incomplete|undeliver\w+"
    r"|failing|degraded|down|reversed|returned(?=.{1,80}reason)|sold[_ ]out|waitlisted"
    r"|not[_ ](?:sent|saved|applied|delivered|confirmed|completed)|insufficient"
    r"|fallid[oa]|fallo|rechazad[oa]|denegad[oa]|失败|错误|超时|拒绝|失敗|エラー|실패|ошибка"
    r"|[eé]chec|échoué|erreur|refusée?|fehler|fehlgeschlagen|abgelehnt|erro|falh[ao]u?|recusad[oa]"
)
_ERROR_WORD = "errors?|errores?|erreur|fehler|erro|fout|błąd|hata|ошибка|错误|エラー|오류"
_FIELD = Pattern(
    rf"""(?ix) ["'](?:
      (?:{_ERROR_WORD}|err|error_?(?:message|msg|code|type)|errcode|exception)["']:\s*+
        (?!null|none|false|0\b|["']{{2}}|\[\s*\]|\{{\s*\}}|["'](?:none|null|ok|0|no)["']|\d+\.\d)
      | (?:is_?error|timed_?out)["']:\s*+true
      | (?:ok|succe(?:ss|ssful|eded)|succès|sucesso|erfolg|[eé]xito|成功)["']:\s*+false
      | (?:exit_?(?:code|status)|return_?code|rc)["']:\s*+-?[1-9]
      | (?:statu[st]|(?:status|http)_?(?:code|status)|code|http|c[oó]digo)["']:\s*+["']?[45]\d\d\b
      | (?:result|output|text|content|message|detail)["']:\s*+["'](?:\w*error|错误)[:：]
      | (?P<news>
        (?:\w*statu[st]|state|result|outcome|conclusion|phase|health|estado|resultado|[eé]tat|状态
          |结果)["']:\s*+
          ["'](?:\w+_|\w{{0,4}}(?=[失超拒]))?(?:{_FAILED_STATE})(?:_\w+)?["']
        | (?:\w*failed|failed_\w+|failures|rejected|bounced|fallid[oa]s|失败)["']:\s*+
          (?:[1-9]|true|\[\s*[^\s\]])
        | (?:passed|healthy|valid|sent|saved|delivered|applied|updated|deleted|booked|created
          |committed|uploaded|accepted|match|consistent|in_sync|reachable)["']:\s*+false
        | (?:updated|modified(?:_?count)?|rows_?(?:affected|updated)|affected_?rows)["']:\s*+0\b
    ))"""
)
_NOT_DONE_FIELD = Pattern(r'"(\w{2,20}(?:ed|[ai]d[oa]|ée?))": ?false')
_MESSAGE_FIELD = Pattern(r'"(?:msg|message|mensaje|detail|result|stderr)": ?"([^"]+)"')
_EXIT_CODE = Pattern(
    r"(?im)^[\W_]{0,4}(?:(?:the )?(?:process|command|script) )?"
    r"(?:exit(?:ed)?[ _]?(?:with )?(?:code|status)?|return[ _]?code|código de salida|退出码"
    r"|(?:failed|finished|completed) with exit (?:code|status))[ :=>：]{0,3}(-?\d{1,3})\b(?!\.\d)"
    r"|[(\[]exit(?: code| status)?:? (\d{1,3})[)\]]"
)
_OPENING_ERROR = Pattern(
    r"""(?ix) [\W_]{0,4} (?:
      (?:(?:tool|api|http|sql|server|internal|validation|execution|mcp|unexpected|an?
          |g?rpc|network|database|request|client)[ _]){0,2}
        (?:use_)? (?:error|fatal|exception|erreur|échec|fehler|erro|errore|fout|ошибка|오류)
        (?:\s?[:：>\]!(\[-] | \ -?\d | \ (?:from|while|when|in|at|executing|calling|invoking
          |occurred|running|code|al|de|en|del)\b)
      | (?-i:[\w.]{2,60}(?:Error|Exception|Denied|Exceeded|Timeout|NotFound|Failed|Failure
          |Expired|Unavailable|_(?:ERROR|DENIED|EXCEEDED|EXHAUSTED|FOUND|FAILED|EXPIRED))
          |E(?:ACCES|PERM|NOENT|NOSPC|ROFS)|Unauthorized|Forbidden)\b(?::|\(|\s*$)
      | (?:[\w-]+\ ){0,3}(?:failed|denied|refused|rejected|declined|aborted|falló|fallid[oa]
          |denegad[oa]|rechazad[oa])
        (?:\s?[:.(!,-]|\ (?:to|with|for|after|by|at|due|because|por)\b|\s*$)
      | (?:could\ not|couldn't|cannot|unable\ to|no\ se\ (?:pudo|puede|ha\ podido))\ \w
      | (?:unknown|invalid|unrecognized|no\ such)\ (?:tool|function|argument|parameter|input|json)
      | no\ (?:tool|handler)\b | missing\ (?:required|argument|parameter)
      | (?:[\w'"`./-]+\ ){1,3}(?:not\ found|does\ not\ exist|is\ not\ a\ valid\ tool)\b
      | (?:(?:http(?:/[\d.]+)?|status(?:\ code)?):?\ )[45]\d\d\b
      | [45]\d\d:?\ (?:bad|unauth|forbid|not\ |conflict|unproc|too\ many|internal|service|gateway
          |client|server|payment|request)
      | [^\s，。]{0,10}(?:错误|失败|异常|エラー)(?:[:：，。（(\ ]|$) | 无法 | 权限不足
    )"""
)
_OUTAGE = Pattern(
    r"(?i)timed[ _-]?out|time-?out(?![=\w])|timeout(?:error|exception)|deadline.?exceeded"
    r"|rate.?limit|too many requests|throttl|quota.?exceeded|resource.?exhausted|overloaded"
    r"|(?:service|server|temporarily|upstream|backend|api)[ _]?(?:is )?(?:\w+ )?unavailable"
    r"|[\"']unavailable|bad gateway|internal[ _]?(?:server[ _]?)?error|(?:for|under) maintenance"
    r"|connection.?(?:refused|reset|error|aborted|closed)|econn(?:refused|reset)|etimedout"
    r"|unreachable|name resolution|could not resolve host|retry.after|socket hang up|\boutage"
    r"|too many (?:connections|clients)|connection pool|server closed the connection"
    r"|no response|(?:did not|didn't|not) respond|(?:is|currently) (?:down|offline)"
    r"|quota.{0,20}(?:exhausted|reached|used up)|injoignable|nicht erreichbar|servi\w+ indispon"
    r"|(?:exceeded|reached|hit) (?:\w+ ){0,3}quota"
    r"|zeitüberschreitung|délai.{0,20}dépassé|tempo (?:limite|esgotado)|タイムアウト"
    r"|(?:try again|retry) later|\btemporar(?:y|ily)\b(?! (?:file|dir|table|pass))|\btransient"
    r"|(?:^|http|status|code|error)\W{0,5}(?:429|50[0234]|529)\b(?![.,]\d)"
    r"|tiempo de espera|servicio no (?:está )?disponible|demasiadas (?:solicitudes|peticiones)"
    r"|超时|服务(?:暂时|暂)?不可用|限流|过于频繁|连接被|稍后[再重]试"
)
# Said to the caller, so it is the tool's own trouble and not something that it looked up.
_COME_BACK_LATER = Pattern(
    r"(?i)(?:try again|retry) (?:later|shortly|after \d|in (?:a few|\d))"
    r"|(?:undergoing|down for|under) (?:\w+ )?maintenance"
    r"|(?:vuelva a intentar|inténtel)\w+ (?:de nuevo )?(?:más tarde|en \d)|réessayer? plus tard"
    r"|später erneut|tente novamente (?:mais tarde|em \d)|稍后[再重]试"
)
_NO_SUCH_NAME = Pattern(
    r"(?i)did you mean|(?:choose|try|use) (?:one of|from)|not (?:a )?(?:known|recogni|registered)"
)
_ILL_FORMED = Pattern(
    r"(?i)expected (?:an? |type )?(?:int|str|num|float|bool|list|array|obj|dict"
    r"|format|pattern|one of)"
    r"|(?:must|should) (?:be (?:an? (?:valid|int|str|num|list|array)|in \S+ format|one of)|match)"
    r"|does not match the|(?:invalid|wrong|bad|unsupported) (?:\w+ )?(?:format|type|value)"
    r"|is not a valid|debe (?:ser un|tener el formato)|formato (?:inválido|no válido)"
    r"|格式(?:错误|不正确)"
)
_OUTAGE_ALONE = Pattern(
    r"(?i)\W{0,3}(?:[\w./:-]+ ){0,4}?(?:timed out|timeout(?: after|:|$)"
    r"|(?:rate limit|quota|deadline)"
    r" (?:exceeded|reached)|too many requests|(?:service|temporarily) unavailable|bad gateway"
    r"|gateway time-?out|connection (?:refused|reset)|upstream connect error|internal server error"
    r"|e(?:conn(?:refused|reset)|timedout)\b"
    r"|tiempo de espera (?:agotado|excedido)|servicio no disponible)"
    r"|\W{0,3}(?:[\w./:-]+ ){1,4}?(?:did not respond|is temporarily unavailable)"
    r"|\W{0,3}(?:\w+ ){0,3}?(?:exceeded|reached|hit) (?:\w+ ){0,3}?(?:quota|rate limit)"
    r"|[^\s，。]{0,8}(?:超时|服务(?:暂时|暂)?不可用|请求过于频繁)"
    r"|(?s:<(?:!doctype|html).{0,200}?<(?:title|h1)>\s*(?:429|50[0234]) )"
)
_BAD_CALL = Pattern(
    r"(?i)(?:unknown|no such|unrecognized|invalid|unsupported) (?:tool|function)|not a valid tool"
    r"|(?:tool|function)\W{1,3}(?:[\w.-]+\W{1,3})?(?:is |was )?(?:not (?:found|registered|defined)"
    r"|does not exist)|no tool named|unexpected keyword|validation.?error|-3260[12]"
    r"|missing (?:\d+ )?required|required (?:property|parameter|argument|field)|field required"
    r"|(?:invalid|unknown|unexpected|malformed|missing)[ _](?:tool )?(?:argument|param|json|field)"
    r"|pars(?:e|ing) (?:the |tool |function )*arguments|not valid json|is not of type"
    r"|must be one of|(?:\w_\w{1,30}|\w['`]) is required|available tools|tools available"
    r"|must be an? (?:integer|number|string|array|list|object|boolean)|additional properties"
    r"|herramienta desconocida|(?:argumentos?|parámetros?) (?:no válid|inválid|obligatori|requerid)"
    r"|(?:decod|pars)\w+ (?:the |tool )*argument|(?:ferramenta|herramienta|outil|werkzeug)"
    r"\W{1,3}(?:[\w.-]+\W{1,3})?(?:n[ãa]?o exist|n'exist|inconnu|desconhecid|existiert nicht)"
    r"|(?:未知|未找到|找不到|没有).{0,40}工具|工具.{0,30}不存在|参数(?:错误|无效|校验|格式)|缺少必[需填要]"
)
_FAILED_CHECKS = Pattern(
    r"(?m)^(?:[=\s]*+|Tests?(?: Suites| Files)?:? +|.{0,60}\d (?:passed|tests?|examples?)[,;] )"
    r"[1-9]\d* (?:tests? |checks? )?(?:failed|failing|failures?\b|errors? in \d)"
    r"|^(?:FAILED|FAIL|--- FAIL|not ok)\b|^test result: FAILED|BUILD FAIL|^Found [1-9]\d* errors?"
    r"|\b[1-9]\d* (?:tests?|specs?|checks?) failed|^\W{0,3}(?i:build|compilation) failed"
    r"|^Failed! +- Failed: +[1-9]|^Tests: \d+, Assertions: \d+, (?:Failures|Errors): [1-9]"
    r"|Tests run: \d+, Failures: [1-9]|^✖ [1-9]\d* problems? \([1-9]"
    r"|[1-9]\d* (?:pruebas? )?(?:fallid[oa]s?|fallaron)|[1-9]\d* ?[个项条]?(?:测试|用例)?失败"
    r"|\b(?:CrashLoopBackOff|ImagePullBackOff)\b|^Active: failed|^(?:UPDATE|DELETE) 0$"
    r"|^0 rows? (?:affected|updated)"
)
_PROGRAM_ERROR = Pattern(
    r"(?m)^(?:│ )?(?:(?:fatal|error|ERROR|Error|FATAL|panic|E)(?:\[\w+\])?: |npm (?:ERR!|error) "
    r"|make(?:\[\d+\])?: \*\*\* |Segmentation fault|Killed$|curl: \(\d+\)| ! \[(?:remote )?rejected"
    r"|(?:denied|unauthorized): (?=[a-z])"
    r"|CONFLICT \(|(?:upload|download|copy) failed: |An error occurred \(|Error from server"
    r"|[\w./()-]{1,80}(?::\d+){0,2}: (?:fatal )?error\b|[\w./-]{1,40}: [^\n]{0,200}?"
    r"(?:command not found|No such file or directory|Permission denied|No space left on device"
    r"|Connection refused|Connection timed out|Read-only file system|not permitted))"
)
# A change is answered with a report on itself, never with data, so these words may stand anywhere.
_CHANGE_NOT_MADE = Pattern(
    r"(?i)(?<!\b0 )(?<!no )(?<!none )\b(?:failed|denied|declined|rejected|refused|aborted|bounced"
    r"|insufficient|sold out|fully booked|no longer available|undeliverable|falló"
    r"|fehlgeschlagen|abgelehnt|échoué|refusée?|falhou|recusad[oa]|rechazad[oa])\b(?!\W{1,3}0)"
    r"|(?:\bnot|n't|\bno \w+ was|nothing was) (?:been |be )?(?:sent|saved|made|applied|created"
    r"|booked|updated|written|completed|processed|allowed|permitted|authori[sz]ed)\b"
    r"|(?<![\d.,])0 (?:bytes|rows|records|files) (?:written|updated|affected|copied|uploaded)"
    r"|(?<![\d.,])[1-9]\d* no (?:entregad|enviad)|(?<!0个)(?<!0条)失败(?![：:]? ?0)|未成功|余额不足"
)
_NOT_VALID = Pattern(r"[1-9]\d? validation errors? for ")
_EXCEPTION = Pattern(r"(?m)^[\w.]{0,80}(?:Error|Exception|Timeout|Interrupt)\b(?::|$)")
_SHOWS_TEXT = Pattern(
    r"(?:cd \S+ && |sudo )?(cat|head|tail|less|e?grep|rg|sed -n|awk|journalctl|dmesg|diff"
    r"|which|test|(?:kubectl|docker) logs|git (?:log|show|diff|grep))\b[^\n;&]*$"
)
_ENVELOPE_KEYS = frozenset({"output", "result", "response", "content", "text", "stdout", "stderr"})
_TEXT_TOOLS = frozenset({"log", "logs", "grep", "tail", "read", "cat", "view", "open"})


def failure_of(reply: Step, call: ToolCall | None = None) -> Failure | None:
    """How the reply failed, if it did. The call tells a failure from text that was asked for."""
    text = reply.content.strip()
    if len(text) > 2 * _EDGE and not text.startswith("{"):
        found = _in_text(text[:_EDGE], text[-_EDGE:].partition("\n")[2], call)
    elif text.startswith(("{", '[{"type"')):
        found = _in_fields(text) or _in_envelope(text, call) or _in_report(text, call)
    else:
        found = _in_text(text, text, call)
    if found is None:
        return Failure(_trouble(text[:_SHORT]), opening(text)) if reply.error else None
    quote, is_news = found
    if is_news and not _OUTAGE.search(quote):
        return Failure(Trouble.BAD_NEWS, quote)
    told = text if len(text) <= _SHORT else quote
    return Failure(Trouble.BAD_CALL if _faults_the_call(told, call) else _trouble(told), quote)


def error_in(run: Trajectory, step: int) -> str | None:
    """The words in which a tool's reply states its failure, if the step is one and does."""
    reply = run.steps[step]
    if reply.kind is not StepKind.TOOL_RESULT:
        return None
    failure = failure_of(reply, run.answered_call(step))
    return (failure and failure.quote) or None


def _trouble(text: str) -> Trouble:
    if _BAD_CALL.search(text):
        return Trouble.BAD_CALL
    return (
        Trouble.OUTAGE if _OUTAGE.search(text) or _COME_BACK_LATER.search(text) else Trouble.ERROR
    )


def _in_fields(text: str) -> tuple[str, bool] | None:
    """A failure among the outer fields of JSON or a printed dict. Items of a list are data."""
    found = None
    head = text[:_EDGE].removeprefix("[")
    tail = text[max(len(head), len(text) - _SHORT) :]
    for part, outwards in ((head, False), (tail, True)):
        for field in _FIELD.finditer(part):
            around = part[field.start() :] if outwards else part[: field.start()]
            lists = around.count("[") - around.count("]")
            depth = abs(around.count("{") - around.count("}"))
            if lists or depth > 2 or part[field.start() - 1] == "\\":
                continue
            value = re.match(r"""(?:[^,"'{}]|"[^"]*"|'[^']*'|\{)*+""", part[field.start() :][:160])
            quote = max(field[0], value[0] if value else "", key=len).strip()
            if not found or (found[1] and not field["news"]) or "err" in field[0][:5]:
                found = quote, bool(field["news"])
    if found and (tests := _FAILED_CHECKS.search(head.replace("\\n", "\n").replace('"', "\n"))):
        return tests[0].strip(), True
    return found


def _in_text(head: str, tail: str, call: ToolCall | None) -> tuple[str, bool] | None:
    command = command_of(call) if call else ""
    if shown := _SHOWS_TEXT.match(command):
        at = head.find(f"{shown[1]}: ", 0, _SHORT)
        return (line_at(head, at), False) if at >= 0 and _PROGRAM_ERROR.search(head) else None
    is_brief = len(head) <= _SHORT and head.count("\n") < 2
    if call and not command and not is_brief and _TEXT_TOOLS.intersection(name_words(call.name)):
        return None
    if checks := _last(_FAILED_CHECKS, tail):
        return line_at(tail, *checks.span()), not _OPENING_ERROR.match(head) or bool(command)
    exit_code = _EXIT_CODE.search(head[:_SHORT]) or _last(_EXIT_CODE, tail[-200:])
    exited_badly = exit_code and int(exit_code[1] or exit_code[2]) != 0
    if exit_code and not exited_badly:
        return None
    if "Traceback (most recent call" in head + tail and (raised := _last(_EXCEPTION, tail)):
        return line_at(tail, raised.start()), False
    if call and "valid" not in call.name and _NOT_VALID.match(head):
        return opening(head), False
    if _OPENING_ERROR.match(head) and (len(head) <= _SHORT or ":" in head[:60]):
        return opening(head), False
    if (command or exit_code or is_brief) and (error := _last(_PROGRAM_ERROR, tail[-600:])):
        return line_at(tail[-600:], error.start()), False
    if exit_code:
        return _said_after(exit_code) or line_at(exit_code.string, *exit_code.span()), False
    if len(head) <= _SHORT and (outage := _OUTAGE_ALONE.match(head)):
        return line_at(head, outage.end() - 1), False
    return _in_remark(head, call) if is_brief and call and not command else None


def _in_remark(reply: str, call: ToolCall) -> tuple[str, bool] | None:
    """A failure that a tool tells in a sentence of its own."""
    if not _TEXT_TOOLS.isdisjoint(name_words(call.name)):
        return None
    if advice := _COME_BACK_LATER.search(reply.partition('"')[0]):
        return line_at(reply, *advice.span()), False
    if _faults_the_call(reply, call) or _BAD_CALL.fullmatch(reply.rstrip(".。!")):
        return opening(reply), False
    return _refusal(reply, call) if changes_something(call) else None


def _in_envelope(text: str, call: ToolCall | None) -> tuple[str, bool] | None:
    """A failure in text that a framework wrapped, as in `{"output": "2 failed"}`."""
    try:
        fields = json.loads(text) if len(text) <= 2 * _EDGE else None
    except (ValueError, RecursionError):
        return None
    if not isinstance(fields, dict) or not _ENVELOPE_KEYS.issuperset(fields):
        return None
    inner = "\n".join(value for value in fields.values() if isinstance(value, str)).strip()
    found = _in_fields(inner) if inner.startswith("{") else _in_text(inner, inner, call)
    if not found:
        return None
    spellings = (json.dumps(found[0], ensure_ascii=plain)[1:-1] for plain in (False, True))
    return next((one for one in spellings if one in text), opening(text)), found[1]


def _in_report(text: str, call: ToolCall | None) -> tuple[str, bool] | None:
    """A failure in fields that would be mere data in the reply to a look-up."""
    if len(text) > _SHORT or re.search(r'"(?:ok|success)": ?true', text):
        return None
    if not call or not changes_something(call):
        return None
    for undone in _NOT_DONE_FIELD.finditer(text):
        is_whole_answer = undone[1].startswith("confirm") and 'id"' not in text.lower()
        if is_whole_answer or undone[1][:4] in call.name.lower():
            return undone[0], False
    message = _MESSAGE_FIELD.search(text)
    return _in_text(message[1], message[1], call) if message else None


def _faults_the_call(reply: str, call: ToolCall | None) -> bool:
    """Whether the reply finds fault with the tool's name, or with the form of a named argument."""
    if call and call.name in reply and (_NO_SUCH_NAME.search(reply) or _BAD_CALL.search(reply)):
        return True
    if not call or not isinstance(call.arguments, dict) or not (found := _ILL_FORMED.search(reply)):
        return False
    near = re.findall(r"\w+", reply[max(0, found.start() - 25) : found.end() + 25])
    return any(word in call.arguments for word in near)


def _refusal(reply: str, call: ToolCall) -> tuple[str, bool] | None:
    """Words that say a change was not made, unless they only echo what the call asked for."""
    found = _CHANGE_NOT_MADE.search(reply.partition('"')[0])
    asked = (str(value)[:_SHORT] for _, value in argument_values(call.arguments))
    if not found or found[0][:5].lower() in " ".join([call.name, *asked]).lower():
        return None
    return line_at(reply, *found.span()), False


def _said_after(exit_code: re.Match[str]) -> str:
    """The line after a leading exit code, which tells more than the code does."""
    lines = exit_code.string[exit_code.end() :].splitlines()[1:3]
    return next((opening(line) for line in lines if line.partition(": ")[2].strip()), "")


def _last(pattern: Pattern, text: str) -> re.Match[str] | None:
    return max(pattern.finditer(text), key=re.Match.start, default=None)
