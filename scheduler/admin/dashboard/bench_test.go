package dashboard_test

import (
	"testing"

	"github.com/chromedp/chromedp"
)

// paint goes to a page, and resolves once it has been drawn with its data.
const paint = `new Promise((resolve) => {
	const frame = () => requestAnimationFrame(() => ($("[aria-busy=true]") ? frame() : setTimeout(resolve)));
	addEventListener("hashchange", frame, {once: true});
	location.hash = %s;
})`

// BenchmarkPageWithTenThousandJobs times a page from the click to the paint.
func BenchmarkPageWithTenThousandJobs(b *testing.B) {
	table, names := tenThousandJobs()
	c := startCluster(b, table...)
	c.finish(names[:100]...)
	page := c.open("/overview")
	show := func(fragment string) {
		if _, err := chromedp.Run(page.ctx, chromedp.Evaluate[chromedp.Void](script(paint, fragment), chromedp.EvalAwaitPromise)); err != nil {
			b.Fatal(err)
		}
	}
	for _, fragment := range []string{"overview", "jobs", "job?name=job-0000", "runs", "cluster"} {
		b.Run(fragment, func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				show("/elsewhere")
				b.StartTimer()
				show("/" + fragment)
			}
		})
	}
	page.until(`!$("[role=alert]")`)
}
