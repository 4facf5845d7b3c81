package dashboard_test

import (
	"context"
	"testing"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
)

// waitOutAPoll returns once a timer longer than the dashboard's own has fired in the page.
func (p tab) waitOutAPoll() {
	p.t.Helper()
	p.run(`window.waited = false; setTimeout(() => (window.waited = true), 3000)`)
	p.until(`window.waited`)
}

func TestAnUpdateKeepsFocusScrollSelectionAndOpenRows(t *testing.T) {
	t.Parallel()
	c := startCluster(t, manual("backup", "succeed"), manual("sync", "fail"))
	c.finish("backup")
	page := c.open("/runs")
	page.do(chromedp.EmulateViewport(1280, 400))
	page.seeJobs("backup")
	page.run(`$("[aria-expanded]").click()`)
	page.see(".output", "finished backup")
	page.run(`const output = $(".output");
		output.focus();
		output.scrollTop = 77;
		scrollTo(0, 123);
		getSelection().setBaseAndExtent(output.firstChild, 0, output.firstChild, 4)`)

	c.finish("sync", "sync")
	page.see(".newer", "Show 2 newer runs")
	page.until(`document.activeElement === $(".output") && $(".output").scrollTop === 77 && scrollY === 123 && String(getSelection()) === "work"`)
	page.click("main", "Show 2 newer runs")
	page.seeJobs("sync", "sync", "backup")
}

func TestAnOpenRunShowsItsEndAfterItLeavesTheFilter(t *testing.T) {
	t.Parallel()
	c := startCluster(t, manual("export", "wait"))
	c.start("export")
	page := c.open("/runs?status=running")
	page.seeJobs("export")
	page.run(`$("[aria-expanded]").click()`)
	page.click(".details", "Cancel")
	page.click("dialog", "Cancel runs")
	page.see(".runs tbody", "Cancelled", "Finished")
}

func TestARowKeepsTheFocusWhileTheListIsReordered(t *testing.T) {
	t.Parallel()
	c := startCluster(t, manual("a", "succeed"), manual("b", "succeed"), manual("c", "succeed"))
	c.finish("c", "b", "a")
	page := c.open("/jobs?sort=last")
	page.seeJobs("a", "b", "c")
	page.run(`$("[aria-label='Pause: c']").focus()`)
	c.finish("c")
	page.seeJobs("c", "a", "b")
	page.until(`document.activeElement.ariaLabel === "Pause: c"`)
}

func TestUpdatesCanBePausedAndStaleDataIsFlagged(t *testing.T) {
	t.Parallel()
	c := startCluster(t, manual("sync", "fail"))
	page := c.open("/jobs", "502")
	page.see("tr", "sync", "New")
	page.click("header", "Live")
	page.see(".notice", "Updates are paused")
	c.finish("sync")
	page.waitOutAPoll()
	page.see("tr", "sync", "New")
	page.click("header", "Paused")
	page.see("tr", "sync", "Failing")

	c.down.Store(true)
	page.see("body", "Stale", "This data is stale", "502", "Failing")
	c.down.Store(false)
	page.see("header", "Live")
	page.until(`!$(".notice")`)
}

func TestAHiddenTabAsksForNothing(t *testing.T) {
	c := startCluster(t, manual("sync", "fail"))
	hidden := c.open("/jobs")
	hidden.see("tr", "sync", "New")

	cover, closeCover := chromedp.NewContext(hidden.ctx, chromedp.WithNewWindow(false))
	defer closeCover()
	bringToFront(cover, t)
	hidden.until(`document.hidden`)
	hidden.run(`window.hiddenAt = performance.now()`)
	c.finish("sync")
	hidden.waitOutAPoll()
	hidden.until(`performance.getEntriesByType("resource").every((entry) => entry.startTime < hiddenAt)`)

	bringToFront(hidden.ctx, t)
	hidden.see("tr", "sync", "Failing")
}

func bringToFront(tab context.Context, t *testing.T) {
	t.Helper()
	if _, err := chromedp.Call(tab, page.BringToFront, struct{}{}); err != nil {
		t.Fatal(err)
	}
}
