export { GitLabError } from './client.ts';
export { gitlabFeedback } from './feedback.ts';
