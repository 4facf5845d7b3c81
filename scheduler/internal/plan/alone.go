package plan

// Alone acts on operators' requests when no replica can. It starts nothing. The
// Input's Job, if any, is the last known definition, and serves only to apply
// on_lost to the firings in doubt, before a request moves the watermark over them.
func Alone(in *Input) Decision {
	p := planner{Input: *in, rec: in.Record}
	if p.Job != nil {
		p.Standing = Outdated
		p.doubtFirings()
	}
	p.Job, p.Standing = nil, Retired
	p.settleActive()
	p.consumeRequests()
	p.closeRowUnlessBusy()
	return Decision{Record: p.rec, Notes: p.notes}
}
