def test_the_mining_page_shows_queries_beside_matches_and_what_is_uncovered(opened, hands):
    page = opened(hands / "mined/report.html")
    assert "0 of 6, uncovered" in page.inner_text("#coverage") and "re-ranked" in page.inner_text("#stages")
    first = page.locator(".query").first
    assert first.locator(".clip").count() == first.locator("canvas").count() > 1
    assert first.locator("canvas").first.evaluate(
        "(c) => c.getContext('2d').getImageData(0, 0, c.width, c.height).data.some(Boolean)"
    )
    assert "No match was kept" in page.locator(".query").last.inner_text()
