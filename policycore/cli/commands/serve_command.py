"""Serve decisions (AuthZEN), Unity Catalog's REST API with credential vending, and Delta Sharing.

  policycore serve -f governance/ --tokens tokens.jsonl
  policycore serve --metastore postgresql://db.internal/policy --tokens tokens.jsonl --workers 4

With -f it is read-only, and reloads when the sources change. With --metastore it takes writes.
It needs the extra: pip install 'policycore[server]'.
"""

import glob
import re
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from policycore.cli import options, output
from policycore.errors import RequestError, printable
from policycore.persistence.audit.records import START
from policycore.server.settings import Issuer, Listening, Settings

_AUDIT_LOG = "policycore-audit.jsonl"
_ROLE = re.compile(r"arn:[a-z-]+:iam:[^:]*:[^:]*:role/.+")


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("listening").add_argument
    add("--host", default="127.0.0.1", help="default: %(default)s; another needs TLS or a proxy")
    add("--port", type=int, default=8181, help="default: %(default)s; 0 takes a free one")
    add("--workers", type=int, default=1, metavar="N", help="processes; default: %(default)s")
    add("--tls-cert", metavar="FILE", help="a certificate chain, in PEM")
    add("--tls-key", metavar="FILE", help="its private key, if that is a file of its own")
    add("--behind-proxy", metavar="ADDRESSES", help="those of the proxy that ends TLS, with commas")
    add = parser.add_argument_group("callers").add_argument
    add("--tokens", metavar="FILE", help="the file that `policycore token` writes")
    add("--oidc-issuer", metavar="URL", help="also accept the tokens of this provider")
    add("--oidc-audience", metavar="NAME", help="the audience that they must name")
    add("--oidc-principal-claim", default="sub", metavar="CLAIM", help="default: %(default)s")
    add("--oidc-groups-claim", default="groups", metavar="CLAIM", help="default: %(default)s")
    add("-w", "--workspace", help="that of each caller whose token names none")
    add("--audit", metavar="LOG", help=f"default: {_AUDIT_LOG}, beside the file of tokens")
    add("--role-arn", metavar="ARN", help="the AWS role from which credentials are made")
    options.add_sources(parser)


def run(arguments: Namespace) -> int:
    settings, listening = _settings(arguments), _listening(arguments)
    try:
        from policycore.server.running import serve
    except ImportError:
        raise RequestError("serve needs this: pip install 'policycore[server]'") from None

    def announce(url: str) -> None:
        if arguments.json:
            output.write_json({"url": url, "audit": printable(settings.audit)})
        else:
            output.write(printable(f"Serving on {url}, with the audit log {settings.audit}"))
        sys.stdout.flush()

    return serve(settings, listening, announce)


def _settings(arguments: Namespace) -> Settings:
    if arguments.file and arguments.metastore:
        raise RequestError("give -f or --metastore, and not both")
    if arguments.keep_going:  # no reply could be marked as incomplete
        raise RequestError("serve does not pass over a problem: mend it, or accept it by its ID")
    if not (arguments.tokens or arguments.oidc_issuer):
        raise RequestError("nobody could call: give --tokens, or --oidc-issuer")
    if arguments.tokens and not Path(arguments.tokens).is_file():
        raise RequestError(f"there is no file {arguments.tokens}: `policycore token` makes it")
    if arguments.role_arn and not _ROLE.fullmatch(arguments.role_arn):
        raise RequestError("--role-arn looks like arn:aws:iam::123456789012:role/name")
    audit = arguments.audit or str(Path(arguments.tokens or _AUDIT_LOG).with_name(_AUDIT_LOG))
    options.refuse_other_file(Path(audit), "audit log", lambda start: START in start)
    loading = options.load_options(arguments)
    # They may lie among the sources, where each request would then cause a reload.
    own_files = (glob.escape(Path(each).name) for each in (audit, arguments.tokens) if each)
    loading["exclude"] = [*loading["exclude"], *own_files]
    sources = () if arguments.metastore else tuple(options.sources_of(arguments))
    return Settings(
        sources,
        arguments.metastore,
        loading,
        audit,
        arguments.tokens,
        _issuer(arguments),
        arguments.workspace,
        arguments.role_arn,
    )


def _issuer(arguments: Namespace) -> Issuer | None:
    if bool(arguments.oidc_issuer) != bool(arguments.oidc_audience):
        raise RequestError("--oidc-issuer and --oidc-audience go together")
    claims = arguments.oidc_principal_claim, arguments.oidc_groups_claim
    url, audience = arguments.oidc_issuer, arguments.oidc_audience
    return Issuer(url, audience, *claims) if url else None


def _listening(arguments: Namespace) -> Listening:
    if not (0 <= arguments.port < 65536 and arguments.workers > 0):
        raise RequestError("--port is from 0 to 65535, and --workers is 1 or more")
    if arguments.tls_key and not arguments.tls_cert:
        raise RequestError("--tls-key needs --tls-cert")
    tls = arguments.tls_cert, arguments.tls_key
    return Listening(
        arguments.host, arguments.port, arguments.workers, *tls, arguments.behind_proxy
    )
