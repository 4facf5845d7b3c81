package dashboard_test

import (
	"testing"

	"github.com/chromedp/chromedp/kb"
)

func TestRunNowCancelPauseAndResume(t *testing.T) {
	t.Parallel()
	c := startCluster(t, manual("export", "wait"))
	page := c.open(jobPage("export"))
	page.click(".heading", "Run now")
	page.see(".runs", "Running")

	page.click(".heading", "Cancel")
	page.click("dialog", "Go back")
	page.click(".heading", "Pause")
	page.press("disk is full" + kb.Enter)
	page.see("main .notice", "disk is full")
	if job := c.job("export"); job.Running != 1 || job.Pause.Reason != "disk is full" || job.Pause.By != "dashboard" {
		t.Errorf("%d running, pause %+v", job.Running, job.Pause)
	}

	page.click(".heading", "Cancel")
	page.click("dialog", "Cancel runs")
	page.see(".runs", "Cancelled")

	page.click(".heading", "Resume")
	page.see(".heading button", "Pause")
	if job := c.job("export"); job.Pause != nil || len(job.Runs) != 1 {
		t.Errorf("pause %+v, runs %+v", job.Pause, job.Runs)
	}
}

func TestForceAbandonsAHandlerThatWillNotStop(t *testing.T) {
	t.Parallel()
	c := startCluster(t, manual("export", "hang"))
	c.start("export")
	page := c.open("/jobs")
	page.click("table", "Cancel: export")
	page.run(`$("[name=force]").click()`)
	page.click("dialog", "Cancel runs")
	eventually(t, "the run is abandoned", func() bool { return c.job("export").Running == 0 })
}

func TestARefusedOrderSaysWhy(t *testing.T) {
	t.Parallel()
	job := manual("backup", "succeed")
	job.Paused = true
	c := startCluster(t, job)
	_, refusal := c.Resume(t.Context(), "backup")
	if refusal == nil {
		t.Fatal("a job that its definition pauses was resumed")
	}
	page := c.open(jobPage("backup"), "409")
	page.click(".heading", "Resume")
	page.see(".toasts [role=alert]", refusal.Error()[1:])
	page.click(".toasts", "Dismiss")
	page.until(`!$(".toasts .notice")`)
}

func TestAJobIsFoundRunAndReadByKeyboardAlone(t *testing.T) {
	t.Parallel()
	page := startCluster(t, manual("backup", "succeed"), manual("sync", "succeed")).open("/overview")
	tabTo := func(label string) {
		t.Helper()
		for range 40 {
			page.press(kb.Tab)
			if page.is(`(document.activeElement.ariaLabel ?? document.activeElement.innerText).startsWith(%s)`, label) {
				page.until(`getComputedStyle(document.activeElement).outlineStyle === "solid"`)
				return
			}
		}
		t.Fatalf("Tab never reaches %q", label)
	}
	tabTo("Jobs")
	page.press(kb.Enter)
	page.seeJobs("backup", "sync")
	page.search("sy")
	page.seeJobs("sync")

	tabTo("Run now: sync")
	page.press(kb.Enter)
	page.see("dialog", "sync")
	page.press(kb.Escape)
	page.until(`!$("dialog") && document.activeElement.ariaLabel === "Run now: sync"`)
	page.press(kb.Enter)
	page.see("dialog", "sync")
	page.press(kb.Enter)
	page.see("tr", "sync", "OK")

	page.run(`$(".skip").focus()`)
	tabTo("Runs")
	page.press(kb.Enter)
	page.see(".runs", "sync")
	tabTo("Details of sync")
	page.press(" ")
	page.see(".output", "finished sync")
}
