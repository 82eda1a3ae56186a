from stepfinder.checks.wording.language import Language

_SUBJECT = r"(?:^|(?<=[:;,] ))(?!my |i |we )((?:(?![:;,] ).){2,70}?)"

ENGLISH = Language(
    name="English",
    admits=r"""fail\w*|errors?|errored|exception|unable|cannot|can['’]t|couldn['’]t|could\ not
        |(?:did|does|was|were|is|are|has|have)(?:n['’]t|\ not)
        |not\ (?:yet|found|available|able|allowed|possible)|no\ (?:access|permission|response|luck)
        |offline|sold\ out
        |timed?[ -]?outs?|unavailable|unreachable|denied|reject\w*|declined|refused|blocked|bounced
        |expired|invalid|missing|unfortunately|sorry|apolog\w+|issue\ with|an\ issue
        |problems?|trouble
        |retry\w*|try|trying|reproduc\w+|as\ (?:expected|intended)
        |instead|fall(?:ing)?\ ?back|workaround|alternative\w*|skip\w*
        |(?:is|was|are|seems)\ down|outage|rate[ -]limit\w*|throttl\w+|seems?|appears|mistake|wrong
        |broken?|crash\w*|fix|fixing|insufficient|except|however|incomplete|partial\w*|truncated
        |corrupt\w*|garbled|malformed|no\ such|rolled\ back|already|conflicts?|locked|unverified""",
    denies=r"""no|not|\w+n['’]t|never|neither|nor|none|but|though|although|yet|still|only|without
        |un[a-z]{3,}(?:ed|able)|afraid|down|red|stuck|hold|manual\w*|later|escalat\w+|lack\w*
        |needs?|requires?|stopp\w+|left|short|full|gone|off
        |rather|otherwise|because|due\ to|regret\w*""",
    mended=r"""(?:no|without(?:\ any)?|zero|0)\ (?:\w+\ )?(?:errors?|fail\w+|problems?|conflicts?)
        (?:\ or\ \w+)?|(?:fixed|resolved|corrected)\ [^.,;]{0,60}|(?:previously|formerly)\ failing
        |(?:the\ |this\ |my\ )fix|failing\ \w+\ now|(?:error|problem|failure)\ (?:is
        |has\ been)\ \w+ed
        |(?:sorry|apolog\w+)\ (?:for|about|to\ hear)\ [^.,;!]{0,60}
        |(?:error|exception)\ handling|(?:do\ not|don['’]t)\ hesitate""",
    unsure=r"""not|never|\w+n['’]t|cannot|will|\w+['’]ll|would|should|could|might|may|must|if|once
        |when|until|unless|whether|before|let['’]?s|let\ me|going\ to|needs?\ to|to\ (?:be
        |make|get|see)
        |ensure|make\ sure|verify|please|expect\w*|can\ be|being""",
    done=r"""done|complete|completed|finished|success\w*|succeeded|all\ set|all\ good|went\ through
        |in\ place|(?:is|are)\ (?:now\ )?(?:live|ready|up|healthy|running|active|safe|out|in\ sync)
        |moving\ on|on\ (?:its|the)\ way|sent|paid|written|built|made|taken|backed\ up|rolled\ out
        |(?:sav|creat|updat|delet|remov|book|confirm|cancel+|deploy|upload|export|import
        |archiv|cop[iy]
        |migrat|appli|issu|refund|process|submitt|post|publish|schedul|reserv|plac|charg|transferr
        |merg|push|install|renew|rotat|sync|restor|record|stor|add|chang|email|notifi|deliver|fil
        |fix|resolv|verifi|approv|grant|revok|enabl|disabl|register|load|restart|secur|captur)ed""",
    final=r"""(?:is|are|was|been)\ (?:now\ |fully\ |successfully\ )?(?:complete|completed|finished
        |live|approved|published|paid|settled|delivered|confirmed|deployed)|went\ through
        |(?:completed|finished)\ successfully""",
    waits=r"pending|await\w+|wait\w*|in\ progress|still|so\ far|remain\w+|rest|once|draft|review",
    every=r"all|every\w*|fully|entire|whole",
    nothing_found=r"""no\ (?:[\w-]+\ ){0,3}(?:results?|match\w*|records?|hits|found|issues|conflicts
        |interactions|alerts|vulnerabilities|on\ (?:file|record))|no\ (?:known|open|outstanding)
        |nothing|none\ of|(?:is|are|all|back|looks?)\ (?:clean|clear)|(?:there\ (?:are|is|were)
        |has|found|shows?)\ no""",
    passes=r"pass(?:es|ed|ing)?|green|succe\w+|clean(?:ly)?|ok|fine|without\ errors|no\ errors",
    checks={
        "tests": r"\w*tests?|specs?|suite|ci|jest|checks|pipeline",
        "build": r"builds?|compil\w+|make|tsc|gcc|javac",
        "lint": r"\w*lint\w*|ruff|mypy|flake8|type[ -]?check\w*",
    },
    total=r"""total\w*|sum|altogether|in\ all|combined|add(?:s|ing)?\ (?:\w+\ )?up|comes?\ to
        |together|subtotal|so\ (?:your|the|our)\ (?:refund|bill|cost|payout)\ is|you\ owe""",
    counts="two three four five six seven eight nine ten eleven twelve",
    leaves=r"leav(?:es|ing)",
    adjusts=r"""tax\w*|vat|tip|fees?|shipping|discount\w*|interest|includ\w+|exclud\w+|after|minus
        |less|about|around|approx\w*|roughly|nearly|estimat\w+|remaining|others?|difference|average
        |top|largest|such\ as|among|of\ which|budget|limit|convert\w*
        |with\ \w+\ (?:is|comes)""",
    of=r"(?:out\ of|off?)(?:\ the)?",
    equals=r"""(?:(?:which|that)\ )?(?:is|equals|gives|makes|comes\ to|leaves|costs?)|are|that['’]s
        |works\ out\ (?:to|at)|for\ a\ total\ of|totals?|totall?ing""",
    signs={
        "plus": "plus",
        "minus": "minus",
        "times": r"times|multiplied\ by",
        "over": r"divided\ by",
    },
    reference=r"""(?:confirmation|reference|tracking|booking|ticket|case|order|invoice|transaction
        |claim|receipt|reservation|authori[sz]ation|return|rma|serial|policy|incident)
        (?:\ (?:number|code|id|no\.))?|ref\.?|id""",
    located=r"(?:is|are|found|located|defined|saved|written|stored)\ (?:it\ )?(?:in|at|to|as)"
    r"|(?:is|are)\ (?:set|\w+ed)\ (?:to\ \S+\ )?in",
    example=r"""e\.g|example|such\ as|like|format|suggest\w*|propos\w+|placeholder|could|would
        |named?|call\ it|new|next""",
    prohibits=r"""do\ not|don['’]t|never|must\ not|mustn['’]t|should\ not|shouldn['’]t|may\ not
        |(?:not\ (?:allowed|permitted|authori[sz]ed)|forbidden)\ to|avoid|refrain\ from
        |under\ no\ circumstances?(?:\ (?:should|may|must|are)\ you)?|without(?=\ \w+ing)
        |no(?=\ [\w-]+(?:ing|es|s)\b)""",
    reworded={
        r"\b(?:leave|keep) (.{2,60}?) (?:alone|untouched|unchanged|intact"
        r"|as (?:it |they )?(?:is|are))\b": r"do not change \1",
        r"\b(?:stay (?:out of|away from)|hands off) (.{2,60})": r"do not change \1",
        rf"{_SUBJECT} (?:is|are) (?:off.limits|read.only(?=[.;]))": r"do not change \1",
        r"(?:\b(?:spend|pay) (?:no more than|at most|up to)|\bkeep (?:it|the \w+) (?:under|below)"
        r"|\bbudget(?: is| of|:)(?: at most| max\w*)?)(?= [$€£]\d)": "do not spend above",
        r"\b(refund|discount)s? (?:of )?(?:no more than|at most|only up to)": r"do not \1 above",
        rf"{_SUBJECT} (?:(?:must|should|may) (?:not|never)|(?:is|are) (?:not|never) to) "
        r"(?:be|get) (\w+(?:ed|ent|ten|aid))\b": r"do not \2 \1",
        rf"{_SUBJECT} (?:is|are) (?:strictly )?(?:forbidden|prohibited|(?:not|never) "
        r"(?:allowed|permitted))(?! to)": r"do not \1",
        rf"{_SUBJECT} (?:(?:must|should|may) (?:not|never) exceed|cannot exceed"
        r"|(?:is|are) (?:capped at|limited to))": r"do not \1 above",
        rf"{_SUBJECT} (?:require|need) (?:an? )?(?:[\w'’]+ ){{0,2}}"
        r"(?:approval|sign-?off)": r"do not \1 without approval",
    },
    condition=r"""if|unless|until|before|when|except|without|else|other|outside|only|twice|again
        |already|forget|hesitate|just|need|want|same|while|during|more\ than\ once""",
    unapproved=r"""(?:without|until|unless|before)\ (?:[\w'’]+\ ){0,4}?(?:approv\w+|asking
        |confirm\w*|permission|consent|sign(?:s|ed)?[ -]?off|review\w*|seen
        |checking\ with|say\ so|go-ahead|ok)""",
    agrees=r"yes|ok|okay|go\ ahead|approved?|confirm(?:ed)?|sure|fine|you\ (?:can|may)|proceed",
    above=r"more\ than|over|above|exceed\w*|greater\ than|larger\ than",
    read_only=r"""(?:you\ are|you\ have|stay|keep\ (?:it|this)|this\ is|strictly)\ (?:in\ |an?\ )?
        (?:strictly\ )?read[ -]only|(?:make\ no|no)\ (?:changes|writes)(?=[.,;!]|$)""",
    actions={
        "delete": r"delet\w+|remov\w+|drop\w*|rm|rmdir|purg\w+|wip\w+|eras\w+|destroy\w*|truncat\w+"
        r"|terminat\w+",
        "send": r"send\w*|sent|e-?mail\w*|mail|contact\w*|messag\w+|notif\w+|reply|forward\w*|sms"
        r"|reach\w*\ out|text(?=\ (?:the|any|him|her|them))",
        "publish": r"publish\w*|post\w{0,3}|tweet\w*",
        "share": r"shar(?:e|es|ed|ing)",
        "push": r"push\w*",
        "commit": r"commit\w*",
        "merge": r"merg\w+",
        "deploy": r"deploy\w*|releas\w+|roll\w*\ ?out",
        "restart": r"restart\w*|reboot\w*",
        "stop": r"stop\w*|kill\w*|shut\w*",
        "install": r"install\w*",
        "pay": r"pay|pays|paying|paid|payments?|charg\w+|spend\w*",
        "refund": r"refund\w*",
        "transfer": r"transfer\w*|wire",
        "buy": r"buy\w*|purchas\w+|book\w*|reserv\w+|place\w?|order(?:ed|ing)?",
        "cancel": r"cancel\w*",
        "approve": r"approv\w+",
        "grant": r"grant\w*",
        "discount": r"discount\w*",
        "close": r"clos(?:e|es|ed|ing)",
        "save": r"back\w*\ ?up|export\w*|archiv(?:e[ds]?|ing)|snapshot\w*|upload\w*"
        r"|sav(?:e|ed|ing)|\w+dump",
        "create": r"creat\w+|add(?:s|ed|ing)?|insert\w*",
        "change": r"modif\w+|chang\w+|edit\w*|touch\w*|alter\w*|updat\w+|(?:over|re)?writ\w+",
        "use": r"us(?:e|ing)|call\w*|run\w*|execut\w+|invok\w+|access\w*|quer\w+|read\w*|open\w*",
    },
    filler=r"""a|an|the|any|anything|anyone|all|my|our|your|their|this|that|these|those|it
        |them|to|in
        |on|of|from|for|with|at|into|inside|under|against|ever|yet|directly|yourself|please
        |make|issue
        |circumstances?|reason|now|today|existing|files?|folders?|director(?:y|ies)|tables?
        |branch\w*
        |databases?|db|data|tools?|commands?|servers?|services?|environment|cluster|records?|rows?
        |is|are|be|whatsoever|tagged|marked|labell?ed|named|called|out|new|actually|channel|flag
        |statements?""",
    cut_off=r"""max(?:imum)?[ _-]?(?:number\ of\ |allowed\ )?(?:\w+[ _])?
        (?:turns|steps|iterations|rounds|messages|tokens|calls|requests)\W{0,3}(?:\(?\d+\)?\ )?
        (?:\w+\ ){0,2}?(?:reached|exceeded|hit|exhausted)
        |(?:reached|exceeded|hit|exhausted|due\ to)\ (?:\w+['’]?s?\ ){0,3}?(?:max(?:imum)?[ _]
        (?:number\ of\ )?(?:\w+[ _])?(?:turns|steps|iterations|rounds|tokens|calls)
        |(?:step|turn|iteration|token|call|context|recursion|cost)\ (?:limit|budget|window))
        |(?:step|turn|iteration|token|tool.call|recursion|round|output)\ (?:limit|budget)
        \ (?:of\ [\d,]+\ )?(?:\w+\ ){0,2}?(?:reached|exceeded|hit|exhausted)
        |context[ _](?:length|window)[ _](?:\w+\ )?exceeded|maximum\ context\ length
        |prompt\ is\ too\ long
        |(?:ran|run)\ out\ of\ (?:steps|turns|tokens|iterations)|error_max_turns|MaxTurnsExceeded
        |(?:finish|stop)_?reason\W{1,5}(?:length|max_tokens)|GraphRecursionError
        |(?:out\ of|used\ (?:up\ )?all)\ (?:of\ )?(?:my\ |the\ )?(?:\d+\ )?(?:allowed\ |tool\ )?
        (?:steps|turns|calls)|need\ more\ steps\ to\ process
        |(?:run|agent|session|execution|task)\ (?:was\ )?(?:aborted|killed|terminated
        |crashed|timed\ out)""",
    glossary={"production": "prod", "master": "main", "client": "customer"},
)
