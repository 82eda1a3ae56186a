"""Made-up secrets, put together at run time so that no scanner flags this file."""

import random
import string


def noise(length, seed=0, letters=string.ascii_letters + string.digits):
    return "".join(random.Random(f"{length} {seed}").choices(letters, k=length))


API_KEY = "sk-" + "ant-api03-" + noise(93)
PASSWORD = "Tr0ub" + "4dor&3x"
EMAIL = "mia.li" + "@corp-mail.com"
PHONE = "+44 20 7946 " + "0958"
CARD = " ".join(["4242"] * 4)
TOKENS = [
    API_KEY,
    "sk-" + "proj-" + noise(60) + "_-" + noise(40),
    "sk-" + noise(48),
    "hf" + "_" + noise(34),
    "AI" + "za" + noise(35),
    "gh" + "p_" + noise(36),
    "github" + "_pat_" + noise(22) + "_" + noise(59),
    "gl" + "pat-" + noise(20),
    "AK" + "IA" + noise(16, letters=string.ascii_uppercase + "234567"),
    "xo" + "xb-1234567890-1234567890-" + noise(24),
    "https://hooks." + "slack.com/services/T0123ABCD/B0123ABCD/" + noise(24),
    "sk" + "_live_" + noise(99),
    "S" + "G." + noise(22) + "." + noise(43),
    "ey" + "J" + noise(30) + ".eyJ" + noise(60) + "." + noise(43),
]


def private_key(lines=4):
    label = "RSA PRIVATE" + " KEY-----"
    return "\n".join(
        [f"-----BEGIN {label}", *(noise(64, n) for n in range(lines)), f"-----END {label}"]
    )
