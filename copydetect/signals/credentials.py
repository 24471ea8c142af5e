"""Signals from Content Credentials, read offline by the C2PA's own library."""

import io
import json
from collections.abc import Iterator
from typing import Any

from copydetect.signals.programs import model_use, named_programs, shown
from copydetect.signals.signal import Provenance, Signal, SignalKind

_LABEL = b"jumdc2pa"  # a manifest store's description box, and the start of its type
_OFFLINE = {
    "verify": {"remote_manifest_fetch": False, "ocsp_fetch": False},
    # An identity assertion would have its issuer looked up. No allowed host stops whatever else might.
    "core": {"decode_identity_assertions": False, "allowed_network_hosts": []},
}


def has_credentials(data: bytes) -> bool:
    return _LABEL in data


def of_credentials(data: bytes) -> Provenance:
    """By the file's own manifest, and then by those of what it was made from."""
    import c2pa

    try:
        with c2pa.Context.from_dict(_OFFLINE) as context, c2pa.Reader(None, io.BytesIO(data), context=context) as read:
            store = json.loads(read.json())
    except c2pa.C2paError:  # none that can be read, which is as good as none
        return Provenance()
    manifests = store.get("manifests", {})
    active = manifests.get(store.get("active_manifest"), {})
    caveat = f" ({_signature(store, active)})"
    signals = [signal for manifest in (active, *manifests.values()) for signal in _signals(manifest, caveat)]
    return Provenance.joined([Provenance(tuple(signals))])


def _signature(store: dict[str, Any], active: dict[str, Any]) -> str:
    if store.get("validation_state") not in ("Valid", "Trusted"):
        return "the signature does not hold"
    signed = active.get("signature_info", {})
    signer = shown(signed.get("issuer") or signed.get("common_name") or "an unnamed signer")
    return f"the signature holds; it is in the name of {signer}, which was not verified"


def _signals(manifest: dict[str, Any], caveat: str) -> Iterator[Signal]:
    actions = [
        action
        for assertion in manifest.get("assertions", ())
        if assertion.get("label", "").startswith("c2pa.actions")
        for action in assertion.get("data", {}).get("actions", ())
    ]
    for action in actions:
        if use := model_use(action.get("digitalSourceType") or ""):
            agent = shown(_name(action.get("softwareAgent")))
            yield Signal(SignalKind.GENERATED, f"Content Credentials say that {use}{agent and f': {agent}'}{caveat}")
    programs = [action.get("softwareAgent") for action in actions]
    programs += [*manifest.get("claim_generator_info", ()), manifest.get("claim_generator")]
    yield from named_programs(map(_name, programs), "Content Credentials name", caveat)


def _name(program: object) -> str:
    """Version 1 of the standard has a text where version 2 has a record."""
    name = program.get("name") if isinstance(program, dict) else program
    return name.replace("_", " ") if isinstance(name, str) else ""
