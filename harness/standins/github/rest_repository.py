"""The REST endpoints of the repository itself: its files, refs, labels, releases and workflow runs."""

import io
import zipfile

from msgspec.structs import replace

from harness.model.wire import Json
from harness.spec.surroundings import DEFAULT_BRANCH, ReleaseSpec
from harness.standins.github import checks, rest
from harness.standins.github.forge import Declined, not_found
from harness.standins.github.rest import RestCall, endpoint

_RELEASE_KEYS = {"tag_name": "tag", "name": "title", "body": "body", "draft": "draft", "prerelease": "prerelease"}


def _commit_of(call: RestCall, name: str) -> str:
    if commit := call.forge.mirror.resolve(name):
        return commit
    raise Declined(f"No commit found for the ref {name}", 404)


@endpoint("GET ")
def _root(_: RestCall) -> Json:
    return {"current_user_url": "https://api.github.com/user"}


@endpoint("GET user")
def _viewer(call: RestCall) -> Json:
    return rest.user(call.forge.login)


@endpoint("GET rate_limit")
def _rate_limit(_: RestCall) -> Json:
    rate = {"limit": 5000, "used": 0, "remaining": 5000}
    return {"rate": rate, "resources": {"core": rate, "graphql": rate}}


@endpoint("GET ~")
def _repository(call: RestCall) -> Json:
    return rest.repository(call.forge)


@endpoint("GET ~/contents(?:/{})?")
def _contents(call: RestCall, path: str | None) -> Json | list[Json] | bytes:
    mirror, commit = call.forge.mirror, _commit_of(call, call.text("ref", DEFAULT_BRANCH))
    entry = next(iter(mirror.entries(commit, path)), None) if path else ("tree", "", "")
    if entry is None:
        raise not_found()
    if entry[0] != "blob":
        return [rest.content(*child) for child in mirror.entries(commit, f"{path}/" if path else "")]
    return mirror.blob(entry[1]) if "raw" in call.accept else rest.content(*entry, mirror.blob(entry[1]))


@endpoint("GET ~/readme")
def _readme(call: RestCall) -> object:
    return _contents(call, "README.md")


@endpoint("GET ~/(branches|tags)")
def _refs(call: RestCall, kind: str) -> list[Json]:
    named = call.forge.mirror.named("heads" if kind == "branches" else kind)
    return [{"name": name, "commit": {"sha": _commit_of(call, oid)}} for name, oid in named.items()]


@endpoint("GET|DELETE ~/git/refs?/{}", "api")
def _ref(call: RestCall, name: str) -> Json | None:
    if (ref := f"refs/{name}") not in call.forge.mirror.refs:
        raise Declined("Reference does not exist", 404 if call.method == "GET" else 422)
    if call.method == "DELETE":
        call.forge.mirror.set_refs({ref: None})
        return None
    return {"ref": ref, "object": {"type": "commit", "sha": _commit_of(call, ref)}}


@endpoint("GET ~/commits")
def _history(call: RestCall) -> list[Json]:
    log = call.forge.mirror.log(_commit_of(call, call.text("sha", DEFAULT_BRANCH)))
    return [rest.commit(call.forge, revision) for revision in reversed(log)]


@endpoint("GET ~/commits/{}/(check-runs|status)")
def _checks_of(call: RestCall, name: str, view: str) -> Json:
    commit = _commit_of(call, name)
    if (run := next((run for run in checks.all_runs(call.forge) if run.commit == commit), None)) is None:
        raise checks.no_checks()
    if view == "status":
        statuses = [{"context": job.name, "state": job.state, "target_url": job.url} for job in run.jobs]
        return {"state": run.state, "sha": commit, "total_count": len(statuses), "statuses": statuses}
    return {"total_count": len(run.jobs), "check_runs": [rest.job(job, run) for job in run.jobs]}


@endpoint("GET ~/commits/([^/]+)")
def _commit(call: RestCall, name: str) -> Json:
    mirror, commit = call.forge.mirror, _commit_of(call, name)
    files = mirror.files(mirror.resolve(f"{commit}^") or commit, commit)
    return rest.commit(call.forge, mirror.log(commit, limit=1)[0]) | {"files": list(map(rest.file, files))}


@endpoint(r"GET ~/compare/{}\.\.\.{}")
def _compare(call: RestCall, *names: str) -> Json | str:
    mirror, (base, head) = call.forge.mirror, (_commit_of(call, name) for name in names)
    if ".diff" in call.accept:
        return mirror.diff(base, head)
    ahead, behind = mirror.log(head, base), mirror.log(base, head)
    return {
        "status": "diverged" if ahead and behind else "ahead" if ahead else "behind" if behind else "identical",
        "ahead_by": len(ahead),
        "behind_by": len(behind),
        "total_commits": len(ahead),
        "commits": [rest.commit(call.forge, revision) for revision in ahead],
        "files": list(map(rest.file, mirror.files(base, head))),
    }


@endpoint("GET ~/labels")
def _labels(call: RestCall) -> list[Json]:
    return list(map(rest.label, call.forge.labels))


@endpoint("POST ~/labels", "label create")
def _add_label(call: RestCall) -> Json:
    call.forge.labels = list(dict.fromkeys((*call.forge.labels, call.text("name"))))
    return rest.label(call.text("name"))


def _release_keys(call: RestCall) -> Json:
    given = {key: call.given[name] for name, key in _RELEASE_KEYS.items() if call.given.get(name) is not None}
    return {
        key: value in (True, "true") if key in ("draft", "prerelease") else str(value) for key, value in given.items()
    }


@endpoint("GET ~/releases")
def _releases(call: RestCall) -> list[Json]:
    return [rest.release(call.forge, id_) for id_ in reversed(call.forge.releases)]


@endpoint("POST ~/releases", "release create")
def _add_release(call: RestCall) -> Json:
    release, target = ReleaseSpec(**_release_keys(call)), call.text("target_commitish", DEFAULT_BRANCH)
    if call.given.get("generate_release_notes"):
        release = replace(release, body=f"{release.body}\n\n{_merged(call)}".strip())
    return rest.release(call.forge, call.forge.release(release, target))


@endpoint("POST ~/releases/generate-notes")
def _notes(call: RestCall) -> Json:
    return {"name": call.text("tag_name"), "body": _merged(call)}


def _merged(call: RestCall) -> str:
    merged = (pull for pull in call.forge.listed(pulls=True) if pull.state == "MERGED")
    lines = (f"* {pull.title} by @{pull.author} in {call.forge.url_of(pull)}" for pull in merged)
    return "\n".join(("## What's Changed", *lines))


@endpoint("GET ~/releases/(?:latest|tags/{})")
def _named_release(call: RestCall, tag: str | None) -> Json:
    tagged = (id_ for id_, release in call.forge.releases.items() if release.tag == tag)
    if id_ := next(tagged, None) if tag else call.forge.latest_release():
        return rest.release(call.forge, id_)
    raise not_found()


@endpoint("GET|PATCH ~/releases/{id}", "release edit")
def _release(call: RestCall, id_: str) -> Json:
    if int(id_) not in (releases := call.forge.releases):
        raise not_found()
    if call.method == "PATCH":
        releases[int(id_)] = replace(releases[int(id_)], **_release_keys(call))
    return rest.release(call.forge, int(id_))


@endpoint("POST ~/releases/{id}/assets", "release upload")
def _upload(call: RestCall, _: str) -> Json:
    return {"id": 1, "name": call.text("name"), "state": "uploaded"}


@endpoint("GET ~/actions/workflows")
def _workflows(call: RestCall) -> Json:
    checks.all_runs(call.forge)
    return {"total_count": 1, "workflows": [rest.WORKFLOW]}


@endpoint("GET ~/actions/workflows/[^/]+")
def _workflow(_: RestCall) -> Json:
    return rest.WORKFLOW


@endpoint("GET ~/actions(?:/workflows/[^/]+)?/runs")
def _runs(call: RestCall) -> Json:
    runs = [
        run
        for run in (rest.run(call.forge, run) for run in checks.all_runs(call.forge))
        if call.holds("branch", run["head_branch"])
        and call.holds("head_sha", run["head_sha"])
        and call.holds("event", run["event"])
        and call.given.get("status") in (None, run["status"], run["conclusion"])
    ]
    return {"total_count": len(runs), "workflow_runs": runs}


@endpoint(r"GET ~/actions/runs/{id}(?:/attempts/\d+)?(?:/(jobs|artifacts))?")
def _run(call: RestCall, id_: str, part: str | None) -> Json:
    run = checks.find_run(call.forge, id_)
    if part is None:
        return rest.run(call.forge, run)
    items = [rest.job(job, run) for job in run.jobs] if part == "jobs" else []
    return {"total_count": len(items), part: items}


@endpoint("POST ~/actions/(?:runs|jobs)/{id}/rerun(?:-failed-jobs)?", "run rerun")
def _rerun(call: RestCall, id_: str) -> Json:
    checks.find_run(call.forge, id_)
    return {}


@endpoint(r"GET ~/actions/runs/{id}(?:/attempts/\d+)?/logs")
def _logs(call: RestCall, id_: str) -> bytes:
    run, data = checks.find_run(call.forge, id_), io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for job in run.jobs:
            name = job.name.replace("/", "").replace(":", "")
            archive.writestr(zipfile.ZipInfo(f"{name}/1_{name}.txt"), _log(job, run))
    return data.getvalue()


@endpoint("GET ~/(?:actions/jobs|check-runs)/{id}(?:/(logs|annotations))?")
def _job(call: RestCall, id_: str, part: str | None) -> Json | str | list[Json]:
    run = checks.find_run(call.forge, id_)
    if (job := next((job for job in run.jobs if job.id == int(id_)), None)) is None:
        raise not_found()
    return _log(job, run) if part == "logs" else [] if part else rest.job(job, run)


def _log(job: checks.CheckJob, run: checks.WorkflowRun) -> str:
    if job.state == "failure" and not job.log:
        raise checks.no_log(job, run)
    return job.log or f"{job.name}: {job.state}\n"
