"""Results as JUnit XML, which CI servers display."""

from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from policycore.errors import INCOMPLETE, Problem, printable
from policycore.testing.runner import CaseResult


def junit_xml(
    results: Iterable[CaseResult], problems: Iterable[Problem], in_sources: Iterable[Problem] = ()
) -> bytes:
    """A suite for each file. A problem, in a test file or in a source, is an error in its file."""
    root, suites = Element("testsuites", name="policycore"), dict[str, Element]()

    def add_case(file: str, line: int, name: str, seconds: float) -> Element:
        file = printable(file)
        if file not in suites:
            suites[file] = SubElement(root, "testsuite", name=file)
        place = {"classname": file, "file": file, "line": str(line)}
        return SubElement(
            suites[file], "testcase", place, name=printable(name), time=f"{seconds:.3f}"
        )

    for result in results:
        case = add_case(result.origin.file, result.origin.line, result.name, result.seconds)
        if result.failures:
            failure = SubElement(case, "failure", message=printable(result.failures[0].statement))
            failure.text = result.report()
    for mark, listed in (("", problems), (f"{INCOMPLETE}: ", in_sources)):
        for problem in listed:
            case = add_case(problem.file, problem.line, f"{mark}line {problem.line}", 0)
            SubElement(case, "error", message=printable(problem.message)).text = str(problem)
    for element in (root, *suites.values()):
        for attribute, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
            element.set(attribute, str(len(list(element.iter(tag)))))
    indent(root)
    xml: bytes = tostring(root, encoding="utf-8", xml_declaration=True)
    return xml
