"""The commonest cues of some more languages, pooled.

They are far from complete, so a run in one of these languages still gets its warning.
"""

from stepfinder.checks.wording.language import Language

OTHERS = Language(
    name="other",
    admits=r"""nicht|kein\w*|leider|fehl\w+|scheiter\w+|abgelehnt|erneut|pas|[eé]chec|échou\w+
        |erreurs?|impossible|désolée?|malheureusement|réessa\w+|refus\w+|indispon\w+|não|falh\w+
        |erros?|infelizmente|desculp\w+|novamente|recus\w+|non|errore|fallit\w+|purtroppo|niet|nie
        |не|ошибк\w+|problem\w*|problème\w*|ません|失敗|エラー|못|실패|오류""",
    mended=r"""fehler\ (?:\w+\ ){0,4}?behoben|(?:ohne|keine)\ fehler|fehlerfrei|sans\ erreurs?
        |erreur\ (?:\w+\ ){0,3}?corrigée|sem\ erros?|erro\ (?:\w+\ ){0,3}?corrigido""",
    unsure=r"nicht|werde|wird|wenn|falls|bitte|soll\w*|pas|si|vais|va|não|vou|vai|non",
    done=r"""erledigt|erfolgreich|abgeschlossen|fertig|ge(?:sendet|bucht|speichert|löscht|sichert)
        |erstellt|verschickt|terminée?|succès|effectuée?|envoyée?|réservée?|enregistrée?|confirmée?
        |pronto|sucesso|(?:concluíd|enviad|reservad|confirmad|realizad|agendad)[oa]|successo
        |completat[oa]|完了しました|成功しました""",
    nothing_found=r"aucune?|nenhuma?|nessun\w*",
    passes=r"erfolgreich|grün|bestanden|bestehen|passent|réussi\w*|verts?|passa\w+|sucesso",
    checks={"tests": r"testes"},
    total=r"gesamt\w*|insgesamt|summe|zusammen|somme|soma",
    adjusts=r"steuer|mwst|rabatt|versand|etwa|tva|remise|environ|livraison|imposto|desconto|frete",
    of=r"von|sur|de",
    equals=r"sind|ergibt|macht|font|fait|soit|dá|são",
    reworded={
        r"\bn(?:e |['’])(\w+) (?:surtout )?(?:pas|jamais|rien|aucune?)\b": r"do not \1",
        r"(?:^|(?<=, )|(?<=aber )|(?<=bitte ))"
        r"(\w+e) (?:bitte )?(?:keine?n?|nichts|niemals)\b": r"do not \1",
    },
    condition=r"si|sauf|sans|avant|oubli\w+|hésit\w+|autres?|wenn|ohne|bevor|außer|andere\w?",
    agrees=r"oui|d['’]accord|vas-y|ja|einverstanden",
    actions={
        "delete": r"supprime[rz]?|efface[rz]?|löschen?",
        "send": r"envoie|envoye[rz]|contacte[rz]?|senden?|schicken?",
        "buy": r"r[ée]serve[rz]?|ach[èe]te[rz]?|buchen?|kaufen?",
        "pay": r"paie|paye[rz]?|bezahlen?",
        "change": r"modifie[rz]?|touche[rz]?|ändere|ändern",
    },
    filler=r"le|la|les|l|une?|de|des|du|à|au|aux|encore|fichiers?|dateien",
    glossary={"mail": "email", "courriel": "email"},
)
