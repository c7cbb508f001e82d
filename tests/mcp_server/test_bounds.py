from rapid_mcp.bounds import MOST_CHARACTERS, compact, fit_result


def test_a_small_result_is_unchanged():
    result = {"passed": True, "gates": [{"name": "lint", "findings": []}], "next": None}
    assert fit_result(result) == result


def test_findings_are_cut_before_any_gates_verdict():
    finding = {"message": "start" + "x" * 50_000 + "end"}
    gates = [{"name": f"g{n}", "status": "failed", "findings": [finding] * 30} for n in range(60)]
    result = fit_result({"passed": False, "gates": gates})
    assert len(compact(result)) <= MOST_CHARACTERS
    assert [gate["name"] for gate in result["gates"]] == [gate["name"] for gate in gates]
    kept = sum(len(gate["findings"]) for gate in result["gates"])
    assert kept + result["omitted"]["gates.findings"] == 1800


def test_even_too_many_gates_fit():
    result = fit_result({"passed": False, "gates": [{"name": f"gate {n}"} for n in range(9000)]})
    assert len(compact(result)) <= MOST_CHARACTERS
    assert len(result["gates"]) + result["omitted"]["gates"] == 9000


def test_a_long_text_keeps_both_ends():
    note = fit_result({"note": "start" + "x" * 100_000 + "end"})["note"]
    assert note.startswith("start") and note.endswith("end") and "characters" in note


def test_hidden_and_undecodable_characters_are_spelled_out():
    assert fit_result({"path": "a\udcff\x1b\u202e"}) == {"path": r"a\udcff\x1b\u202e"}
