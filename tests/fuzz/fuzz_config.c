/* Any bytes give a policy that can be matched and read back, or an error with FILE:LINE. */
#include <assert.h>
#include <ctype.h>

#include "policy/explain.h"
#include "policy/same_policy.h"
#include "policy/shadow.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

static void try_matching(const struct policy *policy, const uint8_t *bytes, size_t length)
{
	struct question question = { .role = length % 3, .cgroup = "/a.slice/nginx.service" };
	struct explanation explanation;

	memcpy(&question.id, bytes, length < sizeof(question.id) ? length : sizeof(question.id));
	policy_explain(policy, &question, &explanation);
	if (explanation.rule == POLICY_NO_RULE)
		return;
	assert(explanation.rule < policy->rule_count);
	assert(!policy_shadow_of(policy, explanation.rule));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
	AUTO_POLICY struct policy *policy = NULL;
	AUTO_POLICY struct policy *again = NULL;
	struct error error;

	if (policy_parse("f", (const char *)bytes, length, &policy, &error)) {
		assert(!policy && !strncmp(error.text, "f:", 2));
		assert(isdigit(error.text[2]) && error.text[2] != '0');
		return 0;
	}
	policy_parse("f", policy->text, strlen(policy->text), &again, &error);
	assert(again && same_policy(policy, again));
	try_matching(policy, bytes, length);
	return 0;
}
