# A pass over digests needs these, and they need the clocks' set-up, so they are one library.
target_sources(analyze PRIVATE causes.c churn.c codec.c digest.c estimate.c figures.c flow_index.c
  flows.c flows_save.c late_polls.c notes.c origins.c plan.c port_samples.c replay.c subjects.c thinning.c)
