package dashboard_test

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/solocron/solocron/scheduler/spec"
)

func jobPage(name string) string { return "/job?name=" + url.QueryEscape(name) }

func TestEachPageAnswersItsQuestion(t *testing.T) {
	t.Parallel()
	yearly := spec.Job{Name: "audit", Handler: "succeed", Schedule: spec.Schedule{"30 2 1 1 *"}}
	often := spec.Job{Name: "poll", Handler: "succeed", Schedule: spec.Schedule{"@every 10m"}}
	homeless := manual("train", "succeed")
	homeless.Requires = map[string]string{"gpu": "yes"}
	c := startCluster(t, yearly, often, homeless, manual("export", "wait"), manual("sync", "fail"))
	c.finish("audit", "audit", "sync")
	c.start("export")

	page := c.open("/overview", "404")
	page.see("[aria-label='Needs attention'] li", "Failing", "sync", "no luck with sync")
	page.see(".tile", "Running", "1")
	page.until(`$(".timeline rect.bad") && $(".timeline rect.good") && $(".timeline rect.busy") && $$(".timeline rect.planned").length >= 5`)

	page.click("nav", "Jobs")
	page.see("tr", "audit", "OK", strings.TrimSuffix(c.job("audit").ScheduleText, " (UTC)"), "30 2 1 1 *")
	page.until(`$(".strip").ariaLabel === "Recent results: 2 succeeded"`)

	page.click("table", "audit")
	page.see("[aria-label=Schedule]", c.job("audit").Next[4].Format("Mon 2 Jan 2006, 15:04:05 UTC"))
	page.until(`$$(".bars .good").length === 2`)
	page.click("header", "Local")
	page.see("[aria-label=Schedule]", "11:30:00 GMT+9")
	page.see("main", "Times are in Asia/Tokyo")

	page.visit(jobPage("train"))
	page.see(".notice", c.job("train").Why[0])
	page.visit(jobPage("snyc"))
	page.see("[role=alert]", `"sync"`)

	page.click("nav", "Cluster")
	page.see("[aria-label=Replicas] tr", "west", "Alive", "zone=west")
	page.see("[aria-label=Locks] tr", "export", c.job("export").Replica, fmt.Sprint(c.job("export").Runs[0].Token))
	findings, err := c.Doctor(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	page.see("[aria-label=Doctor]", findings[0].Detail)

	page.visit("/constructor")
	page.see("h1", "No such page")
}

func TestFiltersLiveInTheAddress(t *testing.T) {
	t.Parallel()
	c := startCluster(t, manual("backup", "succeed"), manual("sync mail", "succeed"), manual("sync users", "fail"))
	c.finish("backup", "sync users", "sync mail")

	page := c.open("/jobs")
	page.seeJobs("backup", "sync mail", "sync users")
	page.search("sync ")
	page.seeJobs("sync mail", "sync users")
	page.click("thead", "Job")
	page.seeJobs("sync users", "sync mail")
	page.pick("state", "Fai")
	page.until(`location.hash === "#/jobs?search=sync+&sort=name&reverse=true&state=failing"`)
	page.do(chromedp.Reload())
	page.seeJobs("sync users")
	page.until(`$("input").value === "sync " && $("[name=state]").value === "failing"`)

	page.click("nav", "Runs")
	page.seeJobs("sync mail", "sync users", "backup")
	page.pick("status", "Suc")
	page.seeJobs("sync mail", "backup")
	page.search("back")
	page.until(`$("datalist option")?.value === "backup"`)
	page.press("up" + kb.Enter)
	page.until(`location.hash === "#/runs?status=succeeded&job=backup"`)
	page.seeJobs("backup")

	page.run(`history.back()`)
	page.see("h1", "Jobs")
	page.seeJobs("sync users")
}

// tenThousandJobs are daily, but for enough frequent ones to fill the timeline.
func tenThousandJobs() (table []spec.Job, names []string) {
	for i := range 10_000 {
		cron := fmt.Sprintf("%d %d * * *", i%60, i/60%24)
		if i < 30 {
			cron = "* * * * *"
		}
		names = append(names, fmt.Sprintf("job-%04d", i))
		table = append(table, spec.Job{Name: names[i], Handler: "succeed", Schedule: spec.Schedule{cron}})
	}
	return table, names
}

func TestTenThousandJobsComeAPageAtATime(t *testing.T) {
	table, names := tenThousandJobs()
	page := startCluster(t, table...).open("/jobs")
	page.seeJobs(names[:50]...)
	page.click(".pager", "Next")
	page.seeJobs(names[50:100]...)
	page.see(".pager", "51–100 of 10,000")
	page.search("999")
	page.seeJobs(slices.DeleteFunc(names, func(name string) bool { return !strings.Contains(name, "999") })...)
	page.until(`performance.getEntriesByType("resource").every((entry) => entry.decodedBodySize < 300_000)`)
}

func TestNamesErrorsAndOutputStayText(t *testing.T) {
	t.Parallel()
	const markup = `<b id="made">a/b?c=d&e#f %2F + 日本</b>`
	c := startCluster(t, manual(markup, "fail"), manual("..", "succeed"))
	c.finish(markup)
	page := c.open("/overview")
	shown := func(selector, text string) {
		t.Helper()
		page.see(selector, text)
		page.until(`!$("#made")`)
	}
	shown(".timeline", markup)
	page.click(".rows", markup)
	shown("h1", markup)
	shown(".error", "no luck with "+markup)
	shown(".output", "trying "+markup)
	page.click(".heading", "Pause")
	shown("dialog", markup)
	page.press(markup + kb.Enter)
	shown("main .notice", markup)

	page.click("nav", "Jobs")
	page.click("table", "..")
	page.click(".heading", "Run now")
	page.see(".runs", "Succeeded")
}

func TestEveryPageFitsAPhone(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("w", spec.MaxName)
	c := startCluster(t, manual(long, "fail"), manual(long[1:], "wait"))
	c.finish(long)
	c.start(long[1:])
	page := c.open("/cluster")
	page.do(chromedp.EmulateViewport(360, 740))
	fits := func(selector string) {
		t.Helper()
		page.see(selector, long[1:])
		page.until(`document.documentElement.scrollWidth <= 360`)
		page.until(`$$("button, select, input, nav a, .badge, pre, h1").every((e) => e.getBoundingClientRect().right <= 360)`)
	}
	fits("[aria-label=Locks]")
	page.click("nav", "Overview")
	fits(".timeline")
	page.click("nav", "Runs")
	page.see(".runs", "Failed")
	page.run(`$$("[aria-expanded]").at(-1).click()`)
	fits(".output")
	page.click("nav", "Jobs")
	fits(".jobs")
	page.click("table", long)
	fits(".error")
}

func TestTheThemeIsRemembered(t *testing.T) {
	t.Parallel()
	const brightness = `parseInt(getComputedStyle(document.body).backgroundColor.slice(4))`
	page := startCluster(t).open("/overview")
	page.until(brightness + ` > 200`)
	page.click("header", "Use the dark theme")
	page.do(chromedp.Reload())
	page.until(brightness + ` < 50`)
}

func TestTimesAndDurationsReadWell(t *testing.T) {
	t.Parallel()
	page := startCluster(t).open("/overview")
	page.run(`import("./lib/format.js").then((module) => (window.format = module))`)
	for call, want := range map[string]string{
		"duration(0)": "0ms", "duration(0.26)": "0.3ms", "duration(999.9)": "999ms", "duration(4250)": "4.2s",
		"duration(59_999)": "59s", "duration(65_000)": "1m 5s", "duration(3_600_000)": "1h", "duration(90_000_000)": "1d 1h",
		"relative(500, 0)": "now", "relative(45_000, 0)": "in 45s", "relative(0, 330_000)": "5m ago", "relative(7_830_000, 0)": "in 2h 10m",
		"exact(0)": "Thu 1 Jan 1970, 00:00:00 UTC", "count(1, 'job')": "1 job", "count(1200, 'job')": "1,200 jobs",
	} {
		page.until(`window.format?.`+call+` === %s`, want)
	}
}
