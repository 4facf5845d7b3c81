package dashboard_test

import (
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/solocron/solocron/scheduler/admin"
)

func TestALinkSignsInAndLeavesNoTokenInTheAddress(t *testing.T) {
	t.Parallel()
	page := openTab(t, startCluster(t).url+"/#token="+token, "401")
	page.see("main", "This namespace has no jobs yet")
	page.until(`location.hash === "#/overview" && localStorage.length === 0`)
	page.until(`navigation.entries().every((entry) => !entry.url.includes("token"))`)

	page.do(chromedp.Reload())
	page.see(".tile", "Replicas", "2")
	page.click("header", "Sign out")
	page.see("h1", "Sign in")
	page.until(`sessionStorage.length === 0`)
}

func TestTheFormRefusesAWrongTokenAndLeadsToThePageAskedFor(t *testing.T) {
	t.Parallel()
	c := startCluster(t, manual("backup", "succeed"), manual("sync", "succeed"))
	page := openTab(t, c.url+"/#/jobs?search=back", "401")
	page.see("h1", "Sign in")
	page.press("wröng€" + kb.Enter)
	page.see("[role=alert]", "not accepted")

	page.click("form", "Stay signed in on this device")
	page.run(`$("[name=token]").select()`)
	page.press(" " + token + " " + kb.Enter)
	page.seeJobs("backup")

	page.run(`sessionStorage.clear()`)
	page.do(chromedp.Reload())
	page.seeJobs("backup")
}

func TestItWorksUnderAPrefixWithNoToken(t *testing.T) {
	t.Parallel()
	c := startCluster(t, manual("backup", "succeed"))
	url := c.serve("/ops/cron", admin.Options{NoToken: true})
	page := openTab(t, url)
	page.click("nav", "Jobs")
	page.click("table", "backup")
	page.click(".heading", "Run now")
	page.see(".runs", "Succeeded")
	page.until(`!$("[aria-label='Sign out']")`)
	page.until(`performance.getEntriesByType("resource").every((entry) => entry.name.startsWith(%s))`, url+"/")
}

func TestAReadOnlyDashboardOffersNoOrders(t *testing.T) {
	t.Parallel()
	c := startCluster(t, manual("backup", "succeed"))
	page := openTab(t, c.serve("", admin.Options{NoToken: true, ReadOnly: true})+"/#/jobs")
	page.seeJobs("backup")
	page.see("header", "read-only")
	page.until(`!$("tbody button")`)
}
