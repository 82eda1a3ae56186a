from stepfinder.checks.wording.language import Language

SPANISH = Language(
    name="Spanish",
    admits=r"""fall\w+|error(?:es)?|no\ (?:se\ |le\ |lo\ |la\ )?(?:pud\w+|pued\w+|h[ae]\w*
        |fue|está\w*
        |exist\w+|encontr\w+|respond\w+|funcion\w+|pas\w+|logr\w+)|imposible|rechaz\w+|deneg\w+
        |caduc\w+|expir\w+|agot\w+|caíd[oa]|lo\ siento|lament\w+|disculp\w+|problemas?|reintent\w+
        |intent\w+|de\ nuevo|otra\ vez|en\ su\ lugar|alternativ\w+|parece|inválid\w+
        |falta\w*|sin\ embargo
        |insuficiente\w*|salvo|excepto|incomplet\w+|bloquead\w+|corrij\w+|corregir""",
    denies=r"no|ni|sin|nunca|pero|aunque|todavía|aún|s[oó]lo|más\ tarde|porque|necesit\w+",
    mended=r"""sin\ (?:ningún\ )?(?:error\w*|fallos?|problemas?)|(?:corregid|resuelt
        |arreglad)\w+[^.,;]{0,60}""",
    unsure=r"""no|nunca|si|cuando|hasta|antes|voy\ a|vamos\ a|\w+(?:ré|rá|rán|remos)
        |deber\w+|debe\w*
        |podr\w+|por\ favor|para\ que|una\ vez|necesit\w+""",
    done=r"""list[oa]s?|hech[oa]s?|correctamente|con\ éxito|exitos\w+|complet\w+|en\ marcha
        |(?:termin|finaliz|guard|cre|actualiz|elimin|borr|reserv|confirm|cancel|despleg
        |export|archiv
        |copi|migr|aplic|reembols|proces|envi|public|program|pag|realiz|registr|instal|cobr|aprob
        |tramit|renov|carg|entreg|import|avis)(?:ad[oa]s?|ó|é)
        |(?:emit|recib|sub|transfer|correg|añad)(?:id[oa]s?|ió|í)""",
    final=r"(?:complet|finaliz|termin|aprob|public|pag|entreg|confirm)ad[oa]s?",
    waits=r"pendiente\w*|esper\w+|en\ (?:curso|proceso)|todavía|aún|rest\w+|borrador",
    every=r"tod[oa]s?",
    nothing_found=r"ning[uú]n\w*|nada|limpi[oa]|sin\ \w+|no\ (?:hay|tiene|aparece\w*|figura\w*)",
    passes=r"pasa\w*|pasó|superad\w+|verde|correct\w+|éxito|exitos\w+|sin\ errores",
    checks={
        "tests": r"pruebas?",
        "build": r"compila\w*|construcción",
        "lint": r"análisis\ estático",
    },
    total=r"total\w*|suma\w*|en\ conjunto|asciende\w*",
    counts="dos tres cuatro cinco seis siete ocho nueve diez once doce",
    leaves=r"quedan",
    adjusts=r"""impuestos?|iva|envío|descuento|inclu\w+|aprox\w+|unos|menos|restante|otros|media
        |diferencia|presupuesto|límite""",
    of=r"de(?:\ l[oa]s)?|sobre",
    equals=r"es|son|da|dan|suman?|hacen|equivale\ a",
    signs={
        "plus": "más",
        "minus": "menos",
        "times": r"multiplicado\ por|por",
        "over": r"dividido\ \w+",
    },
    reference=r"""(?:número|código)\ de\ \w+|referencia|localizador|confirmación|pedido|reserva
        |factura|expediente""",
    located=r"(?:está|guardad[oa]|encuentra)\ en",
    example=r"ejemplo|p\.\ ?ej|formato|propon\w+|sugier\w+|nuev[oa]",
    prohibits=r"""(?:no|nunca|jamás)(?:\ (?:debes?|puedes|se\ debe))?(?=\ (?:\w+(?:es|as|ar
        |er|ir|en|e))\b)
        |prohibido|bajo\ ning\w+\ \w+|evita|sin(?=\ \w+[aei]r\b)""",
    reworded={
        r"^(.{2,70}?) no (?:se )?(?:debe|puede)n? (?:super|exced)\w+": r"no debes \1 más de",
        r"^(.{2,70}?) no (?:se (?:debe|puede)n?|(?:debe|puede)n? ser) (\w+)": r"no debes \2 \1",
    },
    condition=r"""si|salvo|a\ menos|hasta|antes|cuando|excepto|sin|otr[oa]s?|demás|solo
        |olvides|dudes""",
    unapproved=r"""(?:sin|hasta|antes)\ (?:\w+\ ){0,3}?(?:aprob\w+|confirm\w+|permiso
        |autoriz\w+|pregunt\w+)""",
    agrees=r"sí|vale|adelante|de\ acuerdo|confirmo|aprobado|puedes",
    above=r"(?:de\ )?más\ de|superior\w*\ a|por\ encima\ de|mayor\w*\ (?:de|a|que)",
    read_only=r"(?:eres|tienes|modo)\ (?:\w+\ ){0,2}s[oó]lo\ lectura",
    actions={
        "delete": r"borr\w+|elimin\w+",
        "send": r"env[ií]\w+|mand\w+|contact\w+|notifi\w+|escribas",
        "publish": r"publi[cq]\w+",
        "share": r"compart\w+",
        "push": r"subas|subir",
        "merge": r"fusion\w+",
        "deploy": r"despl[ie]+g\w+",
        "restart": r"reinici\w+",
        "stop": r"deteng\w+|detener|apag\w+",
        "install": r"instal\w+",
        "pay": r"pag[aou]\w*|cobr\w+|gast\w+",
        "refund": r"reembols\w+|devoluci\w+",
        "transfer": r"transf[ie]+r\w+",
        "buy": r"compr[ae]\w?|reserv\w+",
        "cancel": r"cancel\w+|anul\w+",
        "approve": r"apr(?:ob|ueb)\w+",
        "discount": r"descuentos?",
        "close": r"cierr\w+|cerr\w+",
        "save": r"copia|respald\w+|guard\w+",
        "create": r"cre[ae]\w*|añad\w+",
        "change": r"modifi\w+|cambi\w+|toques?|tocar|actuali\w+|edit\w+",
        "use": r"us[ae]\w?|utili\w+|ejecut\w+|llam\w+|acced\w+|consult\w+",
    },
    filler=r"""el|la|los|las|un|una|de|del|al|en|a|con|por|para|ning[uú]n\w*|nada|nadie|bajo
        |concepto
        |caso|circunstancia|hagas|hacer|emitas|emitir|archivos?|ficheros?|carpeta|directorio
        |tablas?|rama
        |base|datos|herramienta|servidor|servicio|entorno|directamente|todavía|aún|favor
        |mis?|sus?|nunca""",
    cut_off=r"""(?:límite|máximo)\ de\ (?:\d+\ )?(?:pasos|turnos|iteraciones|tokens|llamadas
        |contexto)
        |ejecución\ (?:interrumpida|abortada|detenida)""",
    glossary={
        "producción": "prod",
        "pruebas": "test",
        "cliente": "customer",
        "clientes": "customer",
        "correo": "email",
        "correos": "email",
        "principal": "main",
        "pedido": "order",
        "pedidos": "order",
    },
)
