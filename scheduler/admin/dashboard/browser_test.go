package dashboard_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
)

const patience = 45 * time.Second

// browser is the one Chromium in which every test opens its tabs.
var browser context.Context

func TestMain(m *testing.M) {
	stop, err := startBrowser()
	if err != nil {
		log.Fatalf("these tests need Chromium, on PATH or named by CHROMIUM: %v", err)
	}
	defer stop()
	m.Run()
}

func startBrowser() (stop func(), err error) {
	path, err := exec.LookPath(cmp.Or(os.Getenv("CHROMIUM"), "chromium"))
	if err != nil {
		return nil, err
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(1280, 900), chromedp.Env("TZ=Asia/Tokyo"),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		// Each window would otherwise render an address bar that nobody sees.
		chromedp.Flag("disable-features", "Translate,WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,WebUIReloadButton"),
		chromedp.Flag("force-prefers-reduced-motion", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	browser, _ = chromedp.NewContext(allocator)
	return stop, chromedp.Do(browser)
}

// A tab fails its test at the first step that does not work, and at the end if
// the console has anything that the test did not expect.
type tab struct {
	t   testing.TB
	ctx context.Context
}

func openTab(t testing.TB, url string, expectedInConsole ...string) tab {
	t.Helper()
	ctx, closeTab := chromedp.NewContext(browser)
	messages, read := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(read)
		for message, err := range messages {
			if err != nil {
				return
			}
			if isComplaint(message, expectedInConsole) {
				t.Errorf("the console says: %v", message)
			}
		}
	}()
	t.Cleanup(func() {
		closeTab()
		<-read
	})
	page := tab{t, ctx}
	page.do(chromedp.Navigate(url))
	return page
}

func isComplaint(message chromedp.ConsoleMessage, expected []string) bool {
	for _, text := range expected {
		if strings.Contains(message.Text, text) {
			return false
		}
	}
	return message.Type != "debug"
}

func (p tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		p.t.Fatal(err)
	}
}

// script fills each %s with a JavaScript string.
func script(format string, texts ...string) string {
	quoted := make([]any, len(texts))
	for i, text := range texts {
		quoted[i], _ = json.Marshal(text)
	}
	return fmt.Sprintf("{ const $ = (s) => document.querySelector(s), $$ = (s) => [...document.querySelectorAll(s)]; "+format+" }", quoted...)
}

func (p tab) run(format string, texts ...string) {
	p.t.Helper()
	p.do(chromedp.Evaluate[chromedp.Void](script(format, texts...)))
}

func (p tab) is(format string, texts ...string) bool {
	p.t.Helper()
	is, err := chromedp.Run(p.ctx, chromedp.Evaluate[bool](script(format, texts...)))
	if err != nil {
		p.t.Fatal(err)
	}
	return is
}

// until waits for an expression to be true. It outlasts reloads.
func (p tab) until(format string, texts ...string) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	for {
		met, err := chromedp.Run(ctx, chromedp.Evaluate[bool](script("Boolean("+format+")", texts...)))
		if met {
			return
		}
		select {
		case <-time.After(40 * time.Millisecond):
		case <-ctx.Done():
			shown, _ := chromedp.Run(p.ctx, chromedp.Evaluate[string](`location.href + "\n" + document.body.innerText`))
			p.t.Fatalf("never true: %s %q (%v)\n%s", format, texts, err, shown)
		}
	}
}

// see waits for one element to show all of the texts.
func (p tab) see(selector string, texts ...string) {
	p.t.Helper()
	p.until(`$$(%s).some((e) => e.checkVisibility() && %s.split("\0").every((text) => e.innerText.includes(text)))`, selector, strings.Join(texts, "\x00"))
}

// click uses the mouse on the control with that text or label.
func (p tab) click(within, label string) {
	p.t.Helper()
	const control = `$$(%s + " :is(a, button, label)").find((e) => e.checkVisibility() && e.ariaDisabled !== "true" && [e.innerText.trim(), e.ariaLabel].includes(%s))`
	p.until(`!$("[aria-busy=true]") && `+control, within, label) // things move as a page loads
	at, err := chromedp.Run(p.ctx, chromedp.Evaluate[[]float64](script(`const e = `+control+`;
		e.scrollIntoView({block: "nearest"});
		const box = e.getBoundingClientRect();
		[box.x + Math.min(box.width / 2, 20), box.y + box.height / 2]`, within, label)))
	if err != nil {
		p.t.Fatal(err)
	}
	p.do(chromedp.MouseClickXY(at[0], at[1]))
}

func (p tab) press(keys string) {
	p.t.Helper()
	p.do(chromedp.KeyEvent(keys))
}

// search presses "/" as one event, as a keyboard does, so that the page can keep it out of the box.
func (p tab) search(text string) {
	p.t.Helper()
	slash := input.DispatchKeyEventParams{Type: input.DispatchKeyEventTypeKeyDown, Key: "/", Text: "/"}
	if _, err := chromedp.Call(p.ctx, input.DispatchKeyEvent, slash); err != nil {
		p.t.Fatal(err)
	}
	p.press(text)
}

// pick chooses from a list by typing the start of an option.
func (p tab) pick(name, option string) {
	p.t.Helper()
	p.run(`$("select[name=" + %s + "]").focus()`, name)
	p.press(option)
}

func (p tab) visit(fragment string) {
	p.t.Helper()
	p.run(`location.hash = %s`, fragment)
}

// seeJobs waits for the list to have exactly these jobs, in order.
func (p tab) seeJobs(names ...string) {
	p.t.Helper()
	p.until(`$$("tbody a.name").map((a) => a.textContent).join("\n") === %s`, strings.Join(names, "\n"))
}
