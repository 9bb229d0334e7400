export { gitlabFeedback } from './feedback.ts';
